"""The page of one program, and `explain()` in a notebook, as Chromium shows them."""

import shutil

import numpy as np
import pytest

import treadle

SIZE, LAUNCHES = 100_000, 3
MARKUP = "<img src=x onerror=alert(1)>&amp;"
NAME = f"größe {MARKUP}.py"
SCRIPT = f'''\
import numpy as np
from numba import cuda, njit, prange

@cuda.jit(device=True)
def größe(value):
\t"""{MARKUP}
\t</code></table><script>alert(2)</script> 変数"""
\treturn 3.0 * value  # {{{{ 7 * 7 }}}} {"long" * 60}

def make():
\tunrelated = 1
\t@cuda.jit
\tdef saxpy(out, x, keys):
\t\ti = cuda.grid(1)
\t\tif i < out.size:
\t\t\tout[i] = größe(x[keys[i]]) + out[i]
\treturn saxpy

@njit(parallel=True)
def squares(x):
\tprint("once")
\tfor i in prange(x.size):
\t\tx[i] = x[i] * x[i]

def first(x):
\treturn x[0]
first.__name__ = "{MARKUP}"

out, x, keys, saxpy = np.zeros({SIZE}), np.ones({SIZE}), np.arange({SIZE}), make()
for _ in range({LAUNCHES}):
\tsaxpy[400, 256](out, x, keys)
single = out.astype(np.float32)
squares(single)
print(out[0], single[0], njit(first)(keys))
raise ValueError("{MARKUP}")
'''
LINES = dict(enumerate(SCRIPT.split("\n"), 1))


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="missing: Playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("missing: Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


def number_of(text):
    return next(number for number, line in LINES.items() if text in line)


def listing(section):
    """The code, the exact counts and the findings of each line, by its number."""
    read = """rows => rows.map(row => [
        +row.cells[0].innerText,
        row.querySelector(".text").innerText,
        Object.fromEntries([...row.querySelectorAll("[title]")].map(it => [it.dataset.heading, it.title])),
        row.querySelector(".findings")?.innerText ?? "",
    ])"""
    return {number: rest for number, *rest in section.locator(".line").evaluate_all(read)}


def check_source(page):
    sections = {it.locator("h2 code").inner_text(): it for it in page.locator(".source").all()}
    saxpy, squares = listing(sections["saxpy"]), listing(sections["squares"])
    shown = [*range(number_of("def größe"), number_of("3.0 *") + 1)]
    shown += range(number_of("def saxpy"), number_of("return saxpy"))
    assert {number: code for number, (code, *_) in saxpy.items()} == {it: LINES[it] for it in shown}
    assert sections["saxpy"].locator(".file th").first.inner_text() == NAME

    items = SIZE * LAUNCHES
    _, counts, findings = saxpy[number_of("out[i] =")]
    expected = {"flops": f"{items:,}", "read": f"{24 * items:,}", "written": f"{8 * items:,}"}
    assert expected.items() <= counts.items()
    assert "x[keys[i]] check" in findings
    assert saxpy[number_of("3.0 *")][1]["flops"] == f"{items:,}"
    assert squares[number_of("x[i] =")][1]["written"] == f"{4 * SIZE:,}"
    assert "the loop ran for" in squares[number_of("in prange")][2]


def value_of(text):
    number, _, unit = text.partition(" ")
    return float(number) * {"k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}.get(unit[:1], 1)


def check_roofline(page):
    """Reads each point off the axes, as a person would."""

    def read(point, axis, coordinate):
        ticks = page.locator(f".tick.{axis}").all()
        places = [float(it.get_attribute(coordinate)[:-1]) for it in (*ticks, point)]
        exponents = [np.log10(value_of(tick.text_content())) for tick in ticks]
        return 10 ** np.polyval(np.polyfit(places[:-1], exponents, 1), places[-1])

    assert page.locator(".roof").count() == page.locator(".point").count() == 2
    for name, precision, intensity in ("saxpy", "float64", 2 / 32), ("squares", "float32", 1 / 12):
        point = page.locator(f".point.{precision}")
        label, rate = point.locator("title").text_content().split(": ")
        assert label == name
        assert read(point, "across", "x") == pytest.approx(intensity, rel=0.02)
        assert read(point, "up", "y") == pytest.approx(value_of(rate), rel=0.02)


# One test, so that the program is profiled once however the tests are shared out.
def test_the_page_of_a_numba_script_that_raises(profile, browser, tmp_path):
    (tmp_path / NAME).write_text(SCRIPT, encoding="utf-8-sig", newline="\r\n")
    done = profile(tmp_path, "-o", "out.html", NAME, TREADLE_DEVICE="cpu")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, f"ValueError: {MARKUP}")
    assert done.stdout.startswith("once\n9.0 81.0 0\n\nname  ")

    page, requests, messages = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto((tmp_path / "out.html").as_uri())
    assert (requests, messages) == ([page.url], [])
    assert page.locator("img, script").count() == 0
    assert NAME in page.title() and NAME in page.inner_text("h1")
    assert page.inner_text("#failure pre").strip() == f"ValueError: {MARKUP}"

    names = page.locator("#times a").all_inner_texts()
    calls = page.locator("#times [data-heading=calls]").all_inner_texts()
    assert dict(zip(names, calls, strict=True)) == {"saxpy": str(LAUNCHES), "squares": "1", MARKUP: "1"}
    for part in "compile", "run":
        assert all(it.endswith("s") for it in page.locator(f"#times [data-heading={part}]").all_inner_texts())
    check_source(page)
    check_roofline(page)

    for width in 1280, 830, 360:
        page.set_viewport_size({"width": width, "height": 600})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.click("#times a:text-is('squares')")
    assert page.inner_text(":target h2 code") == "squares"


def test_an_explanation_is_a_table(browser):
    text = f"""
        @treadle.kernel
        def look_up(item, out, table, keys):
            out[item.get_id(0)] = table[keys[item.get_id(0)]]  # {MARKUP}
    """
    report = treadle.from_source(text).look_up.explain(np.zeros(4096), np.ones(8), np.zeros(4096, np.int64))
    page = browser.new_page(offline=True)
    page.set_content(report._repr_html_())
    assert page.locator("thead td").all_inner_texts() == report.summary
    assert page.locator("tbody td:last-child").all_inner_texts() == [it.text for it in report.remarks] != []
    assert page.locator("tbody td").all_text_contents()[:2] == ["4", text.split("\n")[3].strip()]
