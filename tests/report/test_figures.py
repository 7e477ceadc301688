import shutil
import subprocess
import sys
from xml.etree import ElementTree

import altair as alt
import numpy as np
import pandas as pd
import pytest
from support import HOSTILE, compile_latex

from rulfront import InputError, analyse, charts, write_figures, write_report
from rulfront.report.axis import leaders
from rulfront.report.figures import to_svg


def test_charts_are_valid_altair_and_an_analysis_shows_itself(study):
    found = charts(analyse(study), method="gaba")
    assert set(found) - {"everyone"} == {
        "front",
        "sweep",
        "attainment",
        "scatter",
        "stages",
        "spread",
        "worst",
        "tracks",
        "test_tracks",
        "weight",
        "loss",
        "norm",
    }
    assert all(isinstance(chart, alt.TopLevelMixin) and chart.to_dict(validate=True) for chart in found.values())
    assert "data:image/svg+xml" in analyse("book")._repr_html_()


def test_files_for_a_paper_keep_names_as_text(tmp_path):
    source = pd.DataFrame(
        {"dataset": "../up", "method": [*HOSTILE, "[x]|*"], "rmse": range(1, 7), "nasa": range(9, 3, -1)}
    )
    analysis = analyse(source)
    written = write_figures(analysis, tmp_path / "figures")
    files = {path.suffix: path for path in reversed(written)}
    assert set(files) == {".svg", ".pdf", ".png", ".tex", ".md"} and set(tmp_path.rglob("*.*")) == set(written)
    assert files[".pdf"].read_bytes().startswith(b"%PDF") and files[".png"].read_bytes().startswith(b"\x89PNG")
    assert HOSTILE[2] in set(ElementTree.parse(files[".svg"]).getroot().itertext())
    latex = files[".tex"].read_text(encoding="utf-8")
    assert r"a\&b\_c\%d\$e\#\{f\}\textasciitilde{}\textasciicircum{}\textbackslash{}g" in latex and r"\toprule" in latex
    assert r"\[x\]\|\*" in files[".md"].read_text(encoding="utf-8") and "<img" not in analysis._repr_html_().replace(
        '<img alt="The', ""
    )


def test_ticks_keep_their_digits_on_a_narrow_axis():
    source = pd.DataFrame({"method": list("abc"), "rmse": [8.81, 8.85, 8.93], "nasa": [349, 338, 329]})
    texts = set(ElementTree.fromstring(to_svg(charts(analyse(source))["front"])).itertext())
    assert {"8.82", "8.84", "335", "340"} <= texts


def test_a_far_off_method_does_not_squash_the_rest_unless_it_is_on_the_front():
    costs = np.array([[10, 10.5, 11, 11.2, 12, 40], [9, 8, 9, 9, 9, 9]]).T
    assert leaders(costs, np.arange(6) < 2).tolist() == [True] * 5 + [False]
    costs[5, 1] = 1
    assert leaders(costs, np.isin(np.arange(6), [0, 1, 5])).all()


@pytest.mark.parametrize("columns", [1, 2])
def test_no_text_is_under_seven_points_at_the_stated_width(study, columns):
    long_names = pd.DataFrame(
        {
            "method": [f"{'A very long name ' * 4}{i}" for i in range(5)],
            "rmse": range(1, 6),
            "nasa": [9e6, 8e6, 7e6, 6e6, 5e6],
        }
    )
    for analysis in (analyse(study), analyse(long_names)):
        for name, chart in charts(analysis, columns=columns).items():
            svg = ElementTree.fromstring(to_svg(chart))
            sizes = [
                float(text.get("font-size").removesuffix("px")) for text in svg.iter("{http://www.w3.org/2000/svg}text")
            ]
            assert min(sizes) * columns * 3.5 * 72 / float(svg.get("width")) >= 7, name


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_one_table_spans_the_data_sets_marks_what_is_supported_and_compiles(tmp_path):
    methods = pd.DataFrame(
        {"method": ["best", "close", HOSTILE[1]], "rmse": [10.001, 10.002, 20], "nasa": [300.01, 300.02, 900]}
    )
    source = pd.concat(methods.assign(dataset=name, rmse_sd=0.5, nasa_sd=20, n=5) for name in ("A", "B"))
    write_figures(analyse(source), tmp_path)
    rows = {line.split(" & ")[0]: line for line in (tmp_path / "results.tex").read_text().splitlines() if " & " in line}
    assert [rows[name].count("dagger") for name in list(rows)[-3:]] == [0, 0, 2]
    assert rows["best"].count(r"\textbf{10.001}") == rows["close"].count("10.002") == 2
    compile_latex(tmp_path)


def test_a_report_does_not_replace_another_kind_of_file(tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    with pytest.raises(InputError, match="not a page"):
        write_report(analyse("book"), tmp_path / "data.csv")


def test_a_page_and_figures_are_made_without_loading_altair(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "rulfront", "report", "book", "--figures", "figures"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "rulfront.report.page" in log and "altair" not in log
    assert (tmp_path / "figures" / "front-all.svg").exists()
