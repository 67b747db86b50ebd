"""The installed library, used from outside the checkout."""
import re

import numpy as np
import pytest
from harness import BUILD, SOURCE, option, sh, write


@pytest.mark.skipif(option("DATAFS_SANITIZE") != "", reason="the library is built with a sanitizer")
def test_the_readme_program_builds_against_the_installed_package(fuse, tmp_path):
    write("main.cpp", re.search(r"```cpp\n(.*?)```", (SOURCE / "README.md").read_text(), re.S).group(1))
    sh(f"""cmake --install {BUILD} --prefix prefix
           cmake -S {SOURCE}/tests/package/consumer -B consumer -DMAIN={tmp_path}/main.cpp \\
                 -DCMAKE_PREFIX_PATH={tmp_path}/prefix -DCMAKE_CXX_COMPILER={option("CMAKE_CXX_COMPILER")}
           cmake --build consumer
           consumer/consumer""")
    assert np.load("run.zip")["log/train/epoch/sse/mean"].shape == (250,)
    assert sh("prefix/bin/datafs ls run.zip/log/train").split() == ["run", "epoch", "trial"]
