import pytest

from support.logs import last_values, points, run_of
from support.reading import LOSSES, three


@pytest.mark.parametrize(
    "template",
    [
        "step: {step}, loss: {loss}",
        "Loss at step {step}: {loss}",
        "Training loss after iteration {step}: {loss}",
        "Loss after {step} iterations: {loss}",
        "Epoch {step}\nMean loss over 32 batches: {loss}.",
        "Epoch: {step}, Steps: 64 | Train Loss: {loss} Vali Loss: 9.9",
        "itr {step}/900: 0.{step}h/epoch loss_xyz: {loss}",
        "Mean pair_loss at step {step}: 0.{step}\nMean loss at step {step}: {loss}",
        "After {step} training steps, the loss is {loss}.",
        "{step}th iteration loss {loss}",
        "第{step}步 loss {loss}",
        "#{step} loss {loss}",
        "phase train, step {step}, loss_train, {loss}",
        "Run 2/8, Epoch {step}/900, Loss: {loss}",
        "step {step} loss {loss}\nthe best loss: {{'loss': 0.1, 'epoch': 0, 'step': 5}}",
        "i = {step}, loss = {loss}",
        "iter_num: {step} loss {loss}",
        "('step', {step}, 'loss:', {loss})",
        "[==>...] Step: 9ms | Loss: {loss} | Acc: 50.0% (64/128) {step}/391",
        "loss: {loss}  [{step:5d}/60000]",
        '{{"step": {step}.0, "loss": {loss}}}',
        "iter={step} loss={loss} lr=1e-4",
        "Step {step} | total loss {loss} | aux loss 0.5",
        "step {step} loss_cls:0.5 loss_total:{loss}",
        "Progress at (epoch 1, total_steps {step})\nloss: {loss}",
        "step {step} loss {loss}\naux_loss 0.{step}\naux_loss 1.{step}",
        "{step}/90 epoch loss : {loss}",
        "Epoch {step} | Train: 9.17% loss= {loss}",
        " 0%|  | 0/3 [00:00<?, ?it/s]epoch: {step}, loss: {loss}",
        "[{step}] training loss is {loss}",
        "it {step}/900  loss: {loss} (9.99)  time: 0.2",
        "global_step {step} loss tensor({loss}, device='cuda:0', grad_fn=<AddBackward0>)",
        "步数 {step} 训练损失：{loss}",
        "🔥 Paso {step} - pérdida: {loss}",
        "[step={step}/900]\n    train/CrossEntropyLoss={loss}\n    optim/lr=0.1",
        '{{"step": {step}, "train": {{"loss": {loss}}}, "note": "loss: 7"}}',
        "step:{step} - train/loss:{loss} - train/lr(1e-3):0.01",
        "Step {step} | loss:{loss} lr:0.0001",
        " 1%|▏  | {step}/900 [00:10<00:15, 8.0it/s, loss={loss}]",
        "2024-05-06 07:08:09,123 - train.py[line:88] - INFO: step {step} loss {loss} eta 1:02:03",
        "iter {step}: loss {loss}, time 50.00ms, mfu -100.00%",
        "[titan] step: {step}  loss: {loss}  memory: 3.0GiB(38.0%)  tps: 5,000",
        "d2.utils.events INFO:  eta: 1 day, 2:00:00  iter: {step}  total_loss: {loss}  loss_cls: "
        "0.7",
        "Iter(train) [ {step}/3000]  lr: 1.0e-03  eta: 0:10:00  time: 0.2  data_time: 0.1  loss: "
        "{loss}",
        "epoch 002:  7 / 900 loss={loss}, wps=9000, wpb=3586.8, num_updates={step}",
        "Training epoch 0, iteration 4/99 | global_step: {step} | reduced_train_loss: {loss}",
    ],
)
def test_ways_to_print_a_step_and_a_loss(template):
    assert points(run_of(three(template))) == LOSSES


def test_a_record_that_was_printed_next_to_a_described_bar():
    bar = "agent:  7%|▋  | 2/30 [07:18<58:46,  1.26s/it]"
    text = three("step {step} loss {loss}").replace("step 20", bar + "step 20")
    assert points(run_of(text)) == LOSSES


def test_records_without_newlines_between_them():
    assert points(run_of(three("epoch: {step}/90, loss: {loss}").replace("\n", ""))) == LOSSES


def test_a_loss_whose_label_stands_far_from_it():
    assert (
        len(run_of(three("Tensor loss of type float. Dims: (): {loss}")).series["train/loss"]) == 3
    )


@pytest.mark.parametrize("title", ["Config: {{'gamma': 0.{0}", "{{'seed': {0}, 'dropout': 0.1"])
def test_the_settings_of_several_launches_are_no_series(title):
    launch = title + ", 'lr': 0.{0}, 'test_bs': 8}}\n" + three("step {step} loss {loss}")
    assert list(run_of("".join(map(launch.format, (1, 2, 3)))).series) == ["train/loss"]


def test_settings_source_and_restated_values_give_no_points():
    text = (
        "Namespace(lr=0.1, loss_weight=0.5, epochs=3)\nval_loss = 0.0\n"
        "print(f'step {step} loss {loss:.4f}')\nmax_steps: 500\n"
        + three("step {step} loss {loss}\nNew best loss: 0.{step}")
        + "Epoch avg loss: 9.0\nwandb: train_loss 0.3\n"
    )
    run = run_of(text)
    assert (points(run), run.total_steps, run.record.settings["lr"]) == (LOSSES, 500, "0.1")
    assert "val/loss" not in run.series


def test_the_user_can_give_a_pattern_even_one_with_digits():
    text = three("v2 <{step}|{loss}>\nv3 <{step}|9.9>")
    assert points(run_of(text, patterns=(r"v2 <(?P<step>\d+)\|(?P<loss>[0-9.]+)>",))) == LOSSES


def test_one_epochs_validation_counts_and_its_restatement_does_not():
    end = "train loss: 1.7, val_loss: 1.9\nval loss decrease from inf to 1.9\n"
    run = run_of(three("batch {step} loss {loss}") + end)
    assert last_values(run) == {"train/loss": 1.25, "val/loss": 1.9}
