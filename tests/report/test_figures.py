from xml.etree import ElementTree

import altair as alt
import numpy as np
import pandas as pd
import pytest
from support import HOSTILE

from rulfront import InputError, analyse, charts, write_figures, write_report
from rulfront.report.axis import Axis
from rulfront.report.figures import to_svg


def test_charts_are_valid_altair_and_an_analysis_shows_itself(study):
    found = charts(analyse(study), method="gaba")
    assert set(found) == {"front", "sweep", "scatter", "spread", "worst", "tracks", "weight", "loss", "norm"}
    assert all(isinstance(chart, alt.TopLevelMixin) and chart.to_dict(validate=True) for chart in found.values())
    assert "data:image/svg+xml" in analyse("book")._repr_html_()


def test_files_for_a_paper_keep_names_as_text(tmp_path):
    source = pd.DataFrame(
        {"dataset": "../up", "method": [*HOSTILE, "[x]|*"], "rmse": range(1, 7), "nasa": range(9, 3, -1)}
    )
    analysis = analyse(source)
    files = {path.suffix: path for path in write_figures(analysis, tmp_path / "figures")}
    assert set(files) == {".svg", ".pdf", ".png", ".tex", ".md"} and set(tmp_path.rglob("*.*")) == set(files.values())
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


@pytest.mark.parametrize("far", [1e6, -1e6, 40])
def test_a_far_off_method_does_not_squash_the_rest(far):
    points = np.array([10, 10.5, 11, 11.2, 12, far])
    pixels = Axis.fit(points, 0 * points, np.empty(0), 0, 100).pixel(points)
    assert np.ptp(pixels[:-1]) > 65 and 0 < pixels[-1] < 100 and (np.argsort(pixels) == np.argsort(points)).all()


def test_a_report_does_not_replace_another_kind_of_file(tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    with pytest.raises(InputError, match="not a page"):
        write_report(analyse("book"), tmp_path / "data.csv")
