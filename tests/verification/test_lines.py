from tf2migrate.verification.lines import Line


def test_a_place_in_a_source_file_is_no_result():
    line = Line.parse("Already registered in /site-packages/tensorflow/registry.py:66, loss: 0.5")
    assert line.numbers == ["0.5"]
