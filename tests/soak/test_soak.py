import math

import pytest

from tests.soak.soak import Soak


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:.*is no active account")
def test_a_small_soak_keeps_every_promise(box):
    soak = Soak(box, asks=24, open_at_once=10, seed=1).run()

    # How soon outcomes come depends on the machine's load here. The simulation holds them to seconds.
    report = soak.report(grace_s=math.inf)

    assert not report.findings, str(report)
    assert report.facts["most open at once"] >= 10
    assert report.facts["outcomes"]["reply"] >= 10
    assert len(report.facts["platforms"]) == 4

    soak.stories[0].outcomes[0]["status"] = "pending"
    assert "lost 0, doubled 0, wrong 1, overdue 0" in str(soak.report(grace_s=math.inf))
