"""Runs every example of the manual. Those of a page run in order, in one folder."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import models
import onnx
import pytest
import yaml
from manual import PAGES, Example, broken_links, examples_of, pages_in
from support import ROOT, onnx_model, run

import tilewright as tw

INPUTS = Path(__file__).parent / "inputs"
RELEASE = "b4f2aa3"  # Programs that follow this commit's manual must keep working.

pytestmark = pytest.mark.filterwarnings("ignore::tilewright.Notice")


def supply_inputs() -> None:
    """The files that examples name and do not show."""
    for path in INPUTS.rglob("*.*"):
        shutil.copy(path, ".")
    for name in ("model.onnx", "resnet18.onnx"):
        onnx.save(onnx_model(), name)
    for name in ("model.tflite", "kws.tflite"):
        Path(name).write_bytes(models.keyword_spotter("int8"))
    Path("build").mkdir()
    Path("build/tilewright").symlink_to(ROOT / "build/tilewright")


def first_yaml(page: Path) -> Any:
    examples = examples_of(page)
    return yaml.safe_load(next(e.text for e in examples if e.language == "yaml"))


def run_native_file(example: Example) -> None:
    """A workload or a mapping runs on the manual's first chip, and a chip maps its first layer."""
    Path("example.yaml").write_text(example.text)
    keys = yaml.safe_load(example.text)
    docs = example.page.parent
    workload, chip = first_yaml(docs / "workloads.md"), first_yaml(docs / "chips.md")
    if "layers" in keys:
        tw.map("example.yaml", chip)
    elif isinstance(keys.get("levels"), list):
        tw.map(workload, "example.yaml", layers="conv1", time_limit=1)
    else:
        tw.map(workload, chip, "example.yaml")


def assert_is_compiled(example: Example) -> None:
    sources = [path for top in ("examples", "tests/api") for path in (ROOT / top).rglob("*.*")]
    words = " ".join(example.text.split())
    assert any(words in " ".join(path.read_text().split()) for path in sources), (
        "it is in no source"
    )


def run_example(example: Example, names: dict[str, Any]) -> None:
    match example.language, example.mark:
        case _ if example.file:
            Path(example.file).write_text(example.text)
            uses = (e.text for e in examples_of(example.page) if e != example)
            assert any(example.file in text for text in uses), "no example uses the file"
        case ("text", "") | ("sh", "setup"):
            pass
        case "sh", "":
            run("bash", "-euo", "pipefail", "-c", example.text)
        case "console", "":
            commands = re.findall(r"^\$ (.*)", example.text, re.MULTILINE)
            assert commands
            run("bash", "-euo", "pipefail", "-c", "\n".join(commands))
        case "python", "":
            exec(compile("\n" * example.line + example.text, example.page, "exec"), names)
        case "yaml", "":
            run_native_file(example)
        case ("yaml", "fragment") | ("json", "fragment"):
            yaml.safe_load(example.text)
        case ("cpp", "") | ("cmake", ""):
            assert_is_compiled(example)
        case _:
            pytest.fail(f"{example}: label the block as docs/architecture.md says")


def run_page(page: Path, skipped_languages: tuple[str, ...] = ()) -> None:
    supply_inputs()
    names: dict[str, Any] = {"__name__": "__main__"}
    for example in sorted(examples_of(page), key=lambda example: not example.file):
        if example.language in skipped_languages:
            continue
        try:
            run_example(example, names)
        except Exception as error:
            error.add_note(f"in the example at {example}")
            raise


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of(page: Path) -> None:
    assert examples_of(page), "every page has an example"
    run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of(page: Path) -> None:
    assert broken_links(page) == []


def test_a_broken_link_is_found() -> None:
    page = Path("page.md")
    page.write_text("# A `b`, c\n[1](#a-b-c) [2](page.md#d) [3](absent.md) [4](page.md)\n")
    assert broken_links(page) == ["page.md#d", "absent.md"]


def test_the_examples_of_the_released_manual(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    git = ["git", "-C", str(ROOT)]
    if not shutil.which("git") or subprocess.call([*git, "cat-file", "-e", RELEASE]) != 0:
        pytest.skip(f"commit {RELEASE} is not in this clone")
    run(*git, "archive", "-o", folder / "released.tar", RELEASE, "README.md", "docs")
    run("tar", "-xf", "released.tar")
    for page in pages_in(folder):
        (folder / page.stem).mkdir()
        monkeypatch.chdir(folder / page.stem)
        # The C++ of architecture.md uses private headers, which may change.
        run_page(page, skipped_languages=("cpp",) if page.name == "architecture.md" else ())


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("", "tilewright list"),
        ("sh", "tilewright lst\ntrue"),
        ("console", "$ tilewright lst"),
        ("python", "import tilewright\ntilewright.lst()"),
        ("yaml", "levels: [{memory: dram, sise: 1 B}]"),
        ("yaml file=unused.yaml", "layers: []"),
        ("cpp", "tw::lst();"),
    ],
)
def test_a_wrong_example_fails(label: str, text: str) -> None:
    for name in ("workloads.md", "chips.md"):
        shutil.copy(ROOT / "docs" / name, ".")
    page = Path("page.md")
    page.write_text(f"```{label}\n{text}\n```\n")
    with pytest.raises((AssertionError, AttributeError, tw.Error, pytest.fail.Exception)):
        run_page(page)
