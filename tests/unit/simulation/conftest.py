import pytest

from questledger.adapters.forecasts.profiles import profile_format
from questledger.adapters.packs import parse_pack
from questledger.adapters.text.simulation import assumptions_of
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.study import studies_of
from questledger.domain.simulation.worlds import WorldRunner


@pytest.fixture
def play():
    """Plays packs written as YAML in this process. `player` is the one kind of player, if the default will not do."""

    def play(*texts, player=None, **options):
        packs = list(map(parse_pack, texts))
        profile = player and profile_format(packs).parse(f"players: {{one: {player}}}", "profile").value
        studies = studies_of(packs, profile, **options)
        forecasts = [
            Forecast(study, assumptions_of(study), [WorldRunner(study).batch(range(study.worlds))]) for study in studies
        ]
        return forecasts if len(forecasts) > 1 else forecasts[0]

    return play
