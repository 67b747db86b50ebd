#!/bin/bash
# Runs argon under Slurm, alone or as an array: sbatch [--array=1-8] argon.sh
#
# It asks for a signal two minutes before its time is up, and then queues itself again. It also survives preemption
# and the failure of a node.
#SBATCH --job-name=argon
#SBATCH --time=24:00:00
#SBATCH --mem=4G
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append

file=argon.zip
job=$SLURM_JOB_ID
if [[ -v SLURM_ARRAY_TASK_ID ]]; then
  file=argon-$SLURM_ARRAY_TASK_ID.zip
  # One task has the whole array's number as its SLURM_JOB_ID, and would requeue all the others with it.
  job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
fi

argon "$file" "${STEPS:-1000000000}" &
program=$!
trap 'kill -TERM $program; wait $program || scontrol requeue "$job"; exit' USR1
wait $program
