import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from discs import GAP

from dbnets_astro import GapModel
from dbnets_astro.engine.network import SUMMARY_SIZE, gaussian_loss, gaussian_samples
from dbnets_astro.engine.polar_cnn import PolarCNN
from dbnets_astro.simulation import Corpus
from dbnets_astro.simulation.campaign import run_plans
from dbnets_astro.training import TrainingSettings, default_recipe, lots, stages, train
from dbnets_astro.training.checkpoint import Checkpoints
from dbnets_astro.training.maps import finest, load_examples
from dbnets_astro.training.settings import Resources

TINY = TrainingSettings(
    rounds=5, views_per_round=96, passes=1, batch=16, folds=2, width=16, learning_rate=4e-3,
    flow_rounds=2, flow_steps=60, flow_transforms=2, flow_width=16,
    emulator_width=8, emulator_steps=10, critic_width=4, critic_views=32, critic_steps=10,
    calibration_views=3,
)  # fmt: skip


@pytest.fixture(scope="module")
def folder(tiny_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    train(tiny_corpus, folder, TINY, progress=False)
    return folder


def test_each_cnn_learns_the_mass_without_its_own_fold(tiny_corpus):
    torch.manual_seed(0)
    lot = lots.draw_lot(
        load_examples(tiny_corpus, tiny_corpus.finished("train")), 256, np.random.default_rng(0)
    )
    engine = PolarCNN(members=2, width=16, transforms=1, hidden=4)
    unseen = stages.fold_of(lot.run, 2) == 0
    lot.truth[unseen] = np.nan  # ruins any network that trains on it
    optimiser = torch.optim.AdamW(engine.members.parameters(), 4e-3)
    stages.teach_members(engine, optimiser, lot, replace(TINY, passes=20))
    with torch.no_grad():
        first, second = (member(lot.views.take(~unseen))[:, 0] for member in engine.members)
    truth = lot.truth[~unseen, 0]
    assert (first - truth).std() < 0.5 * truth.std()
    assert second.isnan().all()
    summaries = stages.summarise(engine, lot)
    assert torch.equal(summaries.summary[:, 0].isfinite(), summaries.truth[:, 0].isnan())


def test_an_interrupted_run_resumes_to_the_same_weights(tiny_corpus, folder, tmp_path, monkeypatch):
    taught = []

    def teach(*arguments):
        taught.append(1)
        if len(taught) == 4:
            raise KeyboardInterrupt
        stages.teach_members(*arguments)

    monkeypatch.setattr(default_recipe, "teach_members", teach)
    with pytest.raises(KeyboardInterrupt):
        train(tiny_corpus, tmp_path, TINY, progress=False)
    with pytest.raises(ValueError, match="different rounds"):
        train(tiny_corpus, tmp_path, replace(TINY, rounds=6), progress=False)
    assert train(tiny_corpus, tmp_path, TINY, progress=False).hash == GapModel.read(folder).hash
    assert len(taught) == TINY.rounds + 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "weights.safetensors"]


def test_only_training_runs_are_read(tiny_corpus, tmp_path, monkeypatch):
    read, original = [], Corpus.dust
    monkeypatch.setattr(
        Corpus, "dust", lambda self, name: read.append(name) or original(self, name)
    )
    train(tiny_corpus, tmp_path, replace(TINY, rounds=1, flow_rounds=1, passes=1), progress=False)
    assert {name.split("-")[0] for name in read} == {"train"}


def test_a_finished_model_and_an_empty_corpus_are_refused(tiny_corpus, folder, tmp_path):
    with pytest.raises(FileExistsError, match="already holds"):
        train(tiny_corpus, folder, TINY)
    with pytest.raises(ValueError, match="0 finished training runs"):
        train(tmp_path, tmp_path / "model", TINY)


@pytest.mark.parametrize(("fine", "coarse", "finishing"), [(4, 6, 10), (8, 17, 25), (8, 16, 8)])
def test_a_few_fine_runs_do_not_displace_the_coarse_ones(
    tiny_plans, tmp_path, monkeypatch, fine, coarse, finishing
):
    brief = replace(tiny_plans[-1], orbits=(1, 2))
    plans = [replace(brief, index=k, coarse=k >= fine) for k in range(fine + coarse)]

    def fit(examples, *_):
        raise InterruptedError(len({example.run for example in finest(examples)}))

    monkeypatch.setattr(default_recipe, "fit", fit)
    with pytest.raises(InterruptedError, match=f"^{finishing}$"):
        train(run_plans(tmp_path / "corpus", plans, progress=False), tmp_path / "model", TINY)


def test_the_flow_recovers_a_known_posterior():
    torch.manual_seed(0)
    truth = 2 * torch.rand(20000, 4) - 1
    summary = torch.zeros(20000, SUMMARY_SIZE)
    summary[:, :4] = truth + 0.1 * torch.randn(20000, 4)
    engine = PolarCNN(members=2, width=4, transforms=3, hidden=32)
    stages.fit_flow(
        engine, stages.Summaries(summary, truth, torch.arange(20000), truth[:, 0] > 0), 1500
    )
    seen = np.r_[0.3, -0.2, 0, 0.5, np.zeros(SUMMARY_SIZE - 4)]
    samples = engine.sample(seen, 4000, 0)
    np.testing.assert_allclose(samples.mean(axis=0), seen[:4], atol=0.03)
    np.testing.assert_allclose(samples.std(axis=0), 0.1, atol=0.02)
    assert np.abs(engine.sample(seen * 50, 1000, 0)).max() <= 1


def test_a_model_survives_writing_and_serves_inference(folder, observation, tmp_path):
    model = GapModel.read(folder)
    model.write(tmp_path)
    first, second = (
        observation.infer_gap(GAP, model=m, check=False).samples for m in (model, tmp_path)
    )
    assert np.all(first == second)
    assert GapModel.read(tmp_path).checks.limits == model.checks.limits
    with pytest.raises(FileExistsError):
        model.write(tmp_path)


def test_damaged_and_future_models_are_refused(folder, tmp_path):
    with pytest.raises(FileNotFoundError, match="not a model"):
        GapModel.read(tmp_path)
    GapModel.read(folder).write(tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(ValueError, match="copy the model again"):
        GapModel.read(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="upgrade"):
        GapModel.read(tmp_path)


def test_coarse_runs_only_pretrain_pairs_stay_and_validation_runs_never_teach(
    tiny_corpus, tmp_path, monkeypatch
):
    examples = load_examples(tiny_corpus, tiny_corpus.finished("train"))
    examples = [replace(one, coarse=one.run >= 8, paired=one.run >= 10) for one in examples]
    drawn, original = [], lots.draw_lot

    def draw(pool, *arguments):
        drawn.append({example.run for example in pool})
        return original(pool, *arguments)

    monkeypatch.setattr(lots, "draw_lot", draw)
    settings = replace(TINY, views_per_round=32, flow_steps=10, pretraining=0.4)
    _, errors = default_recipe.fit(examples, settings, Checkpoints(tmp_path, {}), Resources())
    assert drawn == [{*range(7), 8, 9, 10}] * 2 + [{*range(7), 10}] * 5
    assert set(errors["validation"]) == {"paper", "realistic", "two_planets"}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_workers_draw_the_same_views(tiny_corpus):
    examples = load_examples(tiny_corpus, tiny_corpus.finished("train")[:2])
    rounds = lots.Rounds([examples] * 2, 130, seed=0)
    (first, second), (again,) = rounds.lots(0, 0, "cpu"), rounds.lots(1, 1, "cpu")
    assert len(first.truth) == 130
    assert not torch.equal(first.truth, second.truth)
    assert torch.equal(second.views.maps, again.views.maps)


@pytest.mark.parametrize("wrong", [{"device": "abacus"}, {"device": "cuda:99"}, {"workers": -1}])
def test_unusable_resources_are_refused(tiny_corpus, tmp_path, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        train(tiny_corpus, tmp_path, TINY, **wrong)


def test_the_summarys_gaussian_is_the_one_that_is_trained(rng):
    summary = rng.normal(0, 0.5, SUMMARY_SIZE)
    noise = rng.standard_normal((5, 4))
    loss = gaussian_loss(
        torch.tensor(summary).expand(5, -1), torch.tensor(gaussian_samples(summary, noise))
    )
    np.testing.assert_allclose(loss, 0.5 * (noise**2).sum(axis=1) - (summary[4:8] + 1).sum())
