import pytest

from shapediag_server.torchtext.sources import spell


@pytest.mark.parametrize(
    ("source", "spoken"),
    [
        ("L['x'].size()[1]", "x.shape[1]"),
        (
            "L['self']._modules['blocks']._modules['0'].__dict__['_buffers']['mask'].stride()[0]",
            "self.blocks[0].mask.stride(0)",
        ),
        ("L['kwargs']['ids'].size()[0] == G['TABLE'].size()[0]", "ids.shape[0] == TABLE.shape[0]"),
    ],
)
def test_sources_in_the_user_s_words(source, spoken):
    assert spell(source) == spoken
