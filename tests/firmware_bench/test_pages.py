import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.pages import print_report, write_report
from edge_aac.firmware_bench.report import Change, read_report
from tests.firmware_bench.made_up import report, row, shifted

ODD = "<script>a</script> | [b](c) *d* _e_ `f` &amp; [bold] $body"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_names_and_captions_stay_text(tmp_path):
    write_report(report(row(ODD, changes=[Change(ODD, ODD, ODD, -0.1)])), [], tmp_path)
    markdown = MarkdownIt().enable("table").render((tmp_path / "report.md").read_text())
    for page in map(Page, (markdown, (tmp_path / "report.html").read_text())):
        assert page.texts.count(ODD) >= 7
        assert not page.tags & {"script", "a", "em", "code", "link"}
    assert ODD in ElementTree.parse(tmp_path / "report.svg").getroot().itertext()


def test_the_terminal_fits_100_columns_and_takes_no_control_codes(capsys):
    print_report(report(row("[bold]a\x1b[2J"), row("long-name-" * 15, energy_mj=12.0)), [])
    out = capsys.readouterr().out
    assert "[bold]a" in out and "\x1b" not in out and "12.0" in out
    assert max(map(len, out.splitlines())) <= 100


def test_the_plot_puts_faster_to_the_left_and_better_higher(tmp_path):
    rows = row("fast", 2, shifted(-0.1)), row("good", 9), row("beaten", 20, shifted(-0.05))
    write_report(report(*rows), [], tmp_path)
    circles = ElementTree.parse(tmp_path / "report.svg").findall("{*}circle")
    fast, good, beaten = sorted(circles, key=lambda circle: float(circle.get("cx")))
    assert float(good.get("cy")) < float(beaten.get("cy")) < float(fast.get("cy"))
    assert fast.get("fill") == good.get("fill") != beaten.get("fill")


def test_a_report_reads_back_as_it_was_written(tmp_path):
    original = report(row(), row("failed", error="no GPU", latency_ms=None, results=[]))
    write_report(original, [], tmp_path)
    assert read_report(tmp_path / "report.json") == original


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda fields: fields.update(format_version=2), "format version 2"),
        (lambda fields: fields.pop("format_version"), "not a report.json"),
        (lambda fields: fields["rows"][0]["latency_ms"].pop("p50"), "rows.0.latency_ms.p50"),
        (lambda fields: fields.update(environment={}), "board"),
        (lambda fields: fields["rows"][0].update(seconds=None), "rows.0.seconds is missing"),
        (lambda fields: fields["rows"][0]["results"][0]["metrics"].clear(), "spider_fl_est"),
    ],
)
def test_a_damaged_or_newer_report_is_refused(tmp_path, damage, message):
    fields = json.loads(report(row()).to_json())
    damage(fields)
    (tmp_path / "report.json").write_text(json.dumps(fields))
    with pytest.raises(EdgeAacError, match=message):
        read_report(tmp_path / "report.json")
