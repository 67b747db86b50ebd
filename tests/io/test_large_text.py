"""Text that is larger than the memory that the program may have."""
import pytest
from harness import capped, sh, write

pytestmark = pytest.mark.unsanitized
ROWS = 1500000


@pytest.fixture
def large():
    write("t.csv", "a,b,c,d,e,f,g,h,i,j,k,l\n" + "1,2,3,4,5,6,7,8,9,1,2,3\n" * ROWS)


def within_cap(command):
    return sh(capped(100, f"DATAFS_THREADS=2 {command}"))


def test_head_reads_only_the_start(large):
    sh("echo 'a row that is, wrong,,,,,,,,,,,,,,x' >> t.csv")
    assert within_cap("datafs head -n 2 t.csv --columns c").split() == ["c", "3", "3"]
    write("t.jsonl", '{"a": 1, "b": 2}\n' * ROWS * 2 + '{"late": 3}\n')
    assert within_cap("datafs head -n 1 t.jsonl").split() == ["a", "b", "1", "2"]
    assert sh("datafs head -n 1 t.jsonl --columns late").split() == ["late", "NaN"]


def test_stats_holds_only_the_columns_that_it_needs(large):
    found = within_cap("datafs stats t.csv --columns c --where 'd > 0' --stat count,mean")
    assert found.split()[-2:] == [str(ROWS), "3"]


def test_columns_that_exceed_memory_go_to_a_scratch_file(large):
    assert within_cap("datafs tail -n 1 t.csv").split()[-3:] == ["1", "2", "3"]
