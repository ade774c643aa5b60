"""Follow docs/adding-a-paper.md in a copy of the package."""

import re
import shlex
import shutil
from pathlib import Path

from tests.experiments.toy import write_notebook
from tests.notebooks import Result, rsa_lab

ROOT = Path(__file__).parents[2]


def test_a_sixth_paper_needs_only_the_files_on_its_page(tmp_path):
    page = (ROOT / "docs/adding-a-paper.md").read_text().partition("## Reference")[0]
    folder, notebook = page.split("## The notebook")
    shutil.copytree(ROOT / "rsa_lab", tmp_path / "rsa_lab")
    for name, content in re.findall(r"^`(rsa_lab/\S+)`.*?```\w+\n(.*?)```", folder, re.S | re.M):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    (tmp_path / "notebooks").mkdir()
    cells = re.findall(r"```python\n(.*?)```", notebook, re.S)
    write_notebook(tmp_path / "notebooks/toy2030.ipynb", *cells)
    [command] = re.findall(r"```sh\nrsa-lab (.*?)```", notebook, re.S)

    done = rsa_lab(*shlex.split(command), cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})

    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    result = Result(tmp_path / "results/local/toy2030", tmp_path / "figures/local/toy2030")
    assert list(result.table(1)) == ["key_bits", "plain_ms", "crt_ms", "gpu_ms", "note"]
    assert result.table(1).crt_ms.gt(0).all()
    assert result.figure_names == {"fig1"}
    assert list(result.verdicts) == ["toy-1"]
