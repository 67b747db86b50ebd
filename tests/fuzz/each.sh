#!/usr/bin/env bash
# Runs the fuzzer of a build folder on each target, or on those named. It keeps their corpora there.
#
#   tests/fuzz/each.sh FOLDER LIBFUZZER_OPTIONS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/../.."
folder=$1 options=$2
targets=("${@:3}")
((${#targets[@]})) || targets=(npy text json jsonl events tar gzip netcdf3 time_unit sidecar journal expression zip trace yaml mlflow)

fixtures=$PWD/tests/fixtures/v1
cd "$folder"
if [[ ! -d corpus ]]; then
  mkdir -p corpus/{npy,text,json,jsonl,events,tar,gzip,netcdf3,time_unit,sidecar,journal,expression,zip,trace,yaml,mlflow}
  unzip -q -j -B "$fixtures/stored.zip" '*.npy' -d corpus/npy
  unzip -q -j -B "$fixtures/stored.zip" '*.json' -d corpus/sidecar
  cp "$fixtures"/*.journal corpus/journal
  { echo '[{"node":1,"type":"value","meta":{"k":1},"keep":0,"bytes":152,"missing":[[0,1]]},'\
'{"node":0,"type":"directory","keep":1,"children":[[2,"e"]]}]' && cat corpus/npy/int32.npy; } >corpus/journal/record
  printf '\1\0\44\22\4\1\2\0\0\1\0\10\10aaaaaaaa\0\0\0\0\0\0\1\1\10bbbbbbbb\6\2{}' >corpus/journal/entry
  tar -xf "$fixtures/../v4/runs.tar.xz" -C corpus/zip small.zip
  printf 'Title\n# note\na,"b c",v[0],v[1]\n1.5,"x""y",NA,1+2j\n007,true,"1,234",-inf\n' >corpus/text/csv
  printf '_H:\t|n\t%%v[1:0]<1:2>\t%%v[1:1]\t^b\n_D:\t1\t2\t3\t1\n' >corpus/text/emer
  printf '@ s0 legend "x"\n# t x\n 1 2,5\n 2 1.234,5\n' >corpus/text/xvg
  printf 'LAMMPS (2 Aug 2023)\nPer MPI rank memory\nStep Temp\n0 1\nLoop time of 1\n' >corpus/text/lammps
  printf '# Time-averaged data for fix 1\n# TimeStep Number-of-rows\n# Row c\n10 2\n1 0.5\n2 0.7\n' >corpus/text/ave
  printf '#! FIELDS t x\n#! SET min 0\n0 1\n#! FIELDS x t\n2 1\n' >corpus/text/plumed
  printf 'LAMMPS (1)\nStep T\n0 1\n5 2\nread_restart r\nkeywords: [\x27Step\x27, T]\n- [5, 2]\n...\n' >corpus/text/thermo
  printf 'ITEM: TIMESTEP\n%s\nITEM: NUMBER OF BONDS\n1\nITEM: BONDS id x\n1 2\n' 0 5 9 5 >corpus/text/dump
  printf 'creator: LAMMPS\ntimestep: %s\nkeywords: [ id, x, ]\ndata:\n  - [ 1 , 2, ]\n...\n' 0 5 9 5 >corpus/text/yaml
  printf '1\nProperties=species:S:1:pos:R:3:b:L:1 e=1 v="1 2"\nH 0 0 0 T\n1\nwater\n8 0.5 0 0\n' >corpus/text/xyz
  printf 'Started mdrun on 0\nStep Time\n%s 0\nEnergies (kJ/mol)\nTemperature\n3e2\n\n' 0 5 5 >corpus/text/mdrun
  printf '@ xaxis label "Time"\n@ legend string 0 "a"\n0 1\n2 1\n1 1\n&\n@type xydy\n0 1 2\n' >corpus/text/xmgr
  printf 'Info: NAMD 2\nETITLE: TS T\nENERGY: 0 1\nTCL: Minimizing for 1\nENERGY: 0 2\n' >corpus/text/namd
  printf '1 F= -.1E+02 E0= -.1E+02 d E =-.1E-01 mag= 1 2 3\n**** T=*** E0= 1.\n' >corpus/text/oszicar
  printf 'VARIABLES="x" y\nZONE T="a" I=2 F=BLOCK\n1 3*2\nZONE N=1 F=FEPOINT SOLUTIONTIME=1\n1,2\n1 1\n' >corpus/text/tecplot
  printf '1 2\na b\n3 4\n\n1 2\nmodel_number x\n1 5\n2 6\n2 7\n' >corpus/text/mesa
  printf '# Probe 0 (0 0 0)\n# Time 0\n0.1 (1 2 3)\n' >corpus/text/foam
  printf 't,x\ns,K\n0,1 %%\n\n# run B\nx,t\n2,None # note\n' >corpus/text/blocks
  printf '{"a": [1, 2], "b": {"0": "\\u00e9"}, "c": [{"m[0]": 1, "m[1]": NaN, "v": [[1], [2]]}, {"d": {}}]}' >corpus/json/one
  printf '{"a": 1, "b": {"c": [1, 2]}}\n{"a": "x", "z": "1+2j"}\n{"a": tr' >corpus/jsonl/one
  echo "if(a < 0 or s == 'x', b/c ^ 2 // 3, mean(v[1])) % u" >corpus/expression/one
  printf '\x10\x01\x2a\x16\x0a\x08\x0a\x01a\x15\0\0\0?\x0a\x0a\x0a\x01b\x42\x05\x08\x09\x52\x01\x07' >corpus/events/record
  printf '\x08\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0ab' >tensor && tar -b 1 -cf corpus/tar/tensorfs tensor
  tar -b 1 -cf corpus/tar/table corpus/text/csv
  gzip -c corpus/text/csv corpus/text/csv >corpus/gzip/two
  zstd -q -c corpus/text/csv >corpus/gzip/zstd
  printf '\x18\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0ab' >tensor && tar -b 1 -cf corpus/tar/text tensor
  cp "$fixtures"/../netcdf3/*.nc corpus/netcdf3
  printf 'hours since 1582-10-04T12:30:00.5 -06:00\nstandard' >corpus/time_unit/one
  printf '%s\n' 'a: &a {b: [1, 2.5e-3, .inf], c: ~}' 'd: {<<: *a, e: !!python/name:x.y ""}' \
    'f: !!python/object/apply:numpy.x.scalar [{args: [f8]}, !!binary mpmZmZmZuT8=]' >corpus/yaml/one
  printf '1000 0.5 0\n2000 nan 2 data digest\n3000 1e-3 2\n4000 7 1' >corpus/mlflow/one
  cp ../examples/data/trace.json corpus/trace
  cp corpus/text/csv t.csv && zip -q corpus/zip/inner.zip t.csv && zip -q -j -fz corpus/zip/nested.zip corpus/zip/inner.zip
  zip -q -j -0 corpus/zip/values.zip corpus/sidecar/.datafs.json corpus/npy/{lrate,string}.npy
fi
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -I{} sh -c "
  if DATAFS_FUZZ={} bin/fuzzer corpus/{} -artifact_prefix={}- -max_len=12000 $options >{}.log 2>&1; then
    echo {}: \$(tail -n 1 {}.log)
  else
    tail -n 60 {}.log
    exit 1
  fi"
