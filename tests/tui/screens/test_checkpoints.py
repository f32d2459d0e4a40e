from support.demo import llama_run
from support.screen import watch


async def test_checkpoints_are_copied_and_ranked_by_another_metric():
    llama = llama_run()
    async with watch(llama) as user:
        await user.press("4", "down", "c")
        await user.sees(lambda: "★ best" in user.highlighted)
        assert user.app.clipboard == str(llama.parent / "ckpt" / "iter_0011000")
        await user.sees("copied: ")
        await user.press("m")
        await user.sees(lambda: user.app.state.run.best.metric == "val/lm_loss_ppl")
