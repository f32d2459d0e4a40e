from trainwatch.tui.matching import fuzzy_order, has_words


def test_a_whole_match_comes_before_scattered_letters_and_close_letters_before_far_ones():
    names = ["train/learning_rate", "train/loss", "train/layer", "train/lr"]
    order = [names[index] for index in fuzzy_order("LR", names)]
    assert order == ["train/lr", "train/learning_rate", "train/layer"]


def test_a_filter_needs_all_its_words_in_any_order():
    assert has_words("Failed llama", "llama-1b", "failed")
    assert not has_words("failed llama", "llama-1b", "running")
