"""A smoke test in a stock Firefox, which Playwright cannot drive."""

import shutil

import pytest

from tests.helpers.marks import needs

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@needs("marionette_driver")
@pytest.mark.skipif(not FIREFOX, reason="needs firefox on PATH")
def test_the_matrix_filters_and_a_cell_opens_to_its_pictures(results, folder, tmp_path, request):
    from marionette_driver import Wait
    from marionette_driver.marionette import Marionette

    firefox = Marionette(bin=FIREFOX, headless=True, gecko_log=str(tmp_path / "log"), port=0)
    request.addfinalizer(firefox.cleanup)
    firefox.start_session()

    def find(selector):
        return Wait(firefox, 30).until(lambda _: firefox.find_elements("css selector", selector))

    firefox.navigate((folder / "index.html").as_uri())
    assert len(find("tr.case")) == len(results.cases)
    find("[name=q]")[0].send_keys("impulse")
    assert find("#tally")[0].text == f"1 of {len(results.cases)} cases"
    find("tr.case a")[1].click()
    assert "turned 180°" in find("dialog[open] [data-fact=flip]")[0].text
    assert all(square.rect["width"] > 10 for square in find("dialog .square")[:9])
    firefox.quit()
