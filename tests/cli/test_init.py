"""`init=`, and a run that doesn't beat its baseline."""

import yaml


def test_untyped_settings_come_from_the_model(vtorch, data, trained, metrics, tmp_path):
    result = vtorch("train", *data, f"init={trained}", "gmm.iterations=1", "out=more")
    assert result.status == 0, result.err
    old, new = (metrics(folder)["settings"] for folder in (trained, tmp_path / "more"))
    assert new == old | {"gmm": old["gmm"] | {"iterations": 1}}
    assert yaml.safe_load((tmp_path / "more/config.yaml").read_text())["method"] == "paper"


def test_typed_settings_that_do_not_fit_are_refused(vtorch, data, trained, tmp_path):
    for word in "gmm.M=4", "method=default", "feature=mcep":
        result = vtorch("train", *data, f"init={trained}", word, "out=more")
        assert result.status == 1 and f"{word} doesn't fit" in result.err
    assert "no such model" in vtorch("train", *data, "init=absent").err
    assert not (tmp_path / "more").exists()


def test_a_model_that_loses_to_its_baseline_says_so_last(vtorch, speakers, quick, trained):
    # No model can come nearer than a source that is the target itself.
    words = [word for word in quick if not word.startswith("corpus.source")]
    for path in speakers[1].glob("*.wav"):
        (copy := trained.parent / "twin" / path.name).parent.mkdir(exist_ok=True)
        copy.write_bytes(path.read_bytes())
    result = vtorch("train", *words, f"corpus.source={copy.parent}", "ema=none")
    assert "does not beat its baseline" in result.out.splitlines()[-1]
    assert "baseline:" not in vtorch("train", *quick).out
