"""What a metric's name says: its split, which way is better, and how much its field trusts it.

A name is judged by its whole words, so `gloss_acc` is no loss and `tokens_per_s` no error rate.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

Direction = Literal["min", "max"]


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _words_for(split: str, words: str) -> dict[str, str]:
    return dict.fromkeys(words.split(), split)


#: The split that each word names. Common misspellings are included.
SPLITS = {
    **_words_for(
        "train", "train training trainset trian trianing traning trainning trainig traing"
    ),
    **_words_for("val", "val valid validation validate validating vali heldout holdout"),
    **_words_for("val", "eval evals evaluation evaluate evaluating evalution evaluaton"),
    **_words_for("val", "evaluated validated"),
    **_words_for("val", "vaild vaildation valdation validaton valiation validatation validiation"),
    **_words_for("test", "test testing tested"),
}
#: These abbreviations have other meanings too, as in `std_dev`.
SHORT_SPLITS = (
    _words_for("train", "tr trn")
    | _words_for("val", "dev cv va vld")
    | _words_for("test", "te tst")
)

# The known metrics, in tiers. The first tiers have those by which a field ranks its models, such
# as WER and mAP. The last has those that show only one side of a result, such as recall.
# Each tier is a pair: the words for which lower is better, and those for which higher is.
_TIERS = (
    ("", "fitness"),
    (
        "wer fid eer mpjpe epe",
        "map ap nds pq miou dice dsc bleu sacrebleu psnr ndcg spearman srcc srocc",
    ),
    (
        "cer der per fvd kid fad ade abs_rel",
        "iou jaccard chrf comet rougel cider mrr f1 fscore fmeasure hmean pass",
    ),
    (
        "ppl perplexity bpb bpc bpd rmse mae crps smape mase",
        "auc auroc auprc mcc matthews kappa qwk acc accu accuracy em pearson plcc rouge meteor sdr "
        "sisdr sisnr pesq success",
    ),
    (
        "loss ce xent nll cost mse mape rmsle msle nmse nrmse mad rmsd err error ter fde fer mcd "
        "hd hausdorff assd chamfer emd lpips niqe brisque edit_distance",
        "ssim msssim r2 top hit hits hr correlation corr kendall krcc stoi snr elbo likelihood "
        "loglik inception validity translation bertscore",
    ),
    (
        "ece brier kl kld l1 l2 distance dist divergence regret fpr fnr",
        "reward rewards rew return returns",
    ),
    ("", "score"),
    ("", "precision prec recall sensitivity specificity uniqueness novelty tpr ppv"),
)
#: The tier and the direction of each word.
_KNOWN: dict[str, tuple[int, Direction]] = {
    **{word: (tier, "min") for tier, (low, _) in enumerate(_TIERS) for word in low.split()},
    **{word: (tier, "max") for tier, (_, high) in enumerate(_TIERS) for word in high.split()},
}
#: These words occur outside training too, but a number with such a label is probably a metric.
_LIKELY = word_set(
    "err error score precision prec recall return returns ap ce l1 l2 r2 corr success rew fitness "
    "sensitivity specificity"
)
#: These words are so common that they do not show a number to be a metric.
_EVERYDAY = word_set(
    "per pass top hit hits hr em der ter fer fad ade kid comet meteor translation validity novelty "
    "uniqueness inception likelihood distance dist divergence correlation regret hd mad snr pq "
    "kappa nds cider"
)
#: Matches metrics that have no direction, and those whose digit is hidden in a line's shape, where
#: `f1` is `f0`.
_ALSO_SURE = re.compile(
    r"(?<![a-z])(?:top-?\d|(?:prec|hits?|hr|recall)@\d|entropy|episod(?:e|ic)[_ ]return)(?![a-z])"
    r"|(?<![a-z\d])f\d(?![a-z\d])"
)
_ALSO_LIKELY = re.compile(r"(?<![a-z\d])(?:l\d|l_[a-z]+|obj)(?![a-z\d])")
#: A name that ends in one of these is a setting, as `dice_weight` is.
_SETTING_WORDS = word_set("weight weights thr thresh threshold coef coeff lambda interval freq")
#: These metrics need a pass over held-out data, and are seldom computed on training batches.
_EVALUATION_SCORES = word_set(
    "map ap miou dice dsc bleu sacrebleu chrf rouge rougel cider psnr ssim wer cer fid kid fvd eer "
    "ndcg mrr nds pq mpjpe"
)
#: An unknown metric ranks below a plain `score`, and above the one-sided metrics of the last tier.
UNKNOWN_TIER = len(_TIERS) - 1.5
#: A variant such as top-5 accuracy ranks this many tiers below its main metric.
_VARIANT_PENALTY = 2.25
#: Any other known word decides before these do: `fid_score` is an FID, and `top1_error` an error.
_WEAK = frozenset({"score", "top", "hit", "hits"})
#: Phrases that count as one word. A `+` stands for an underscore that must not split the word.
_PHRASES = {
    r"bits_per_(?:byte|char\w*|dim\w*)": "bpb",
    r"(?:language_?)?cross_?entropy": "xent",
    r"coco_(?:eval_)?(?:bbox|masks|segm)": "map",
    r"(?:word|char\w*|phone\w*)_error_rate": "wer",
    r"exact_match": "em",
    r"f_?(?:score|measure)|f1_?score": "fscore",
    r"(?:mean|avg)_(?:average_precision|ap)|average_precision": "map",
    r"neg(?:ative)?_(?:log_?)?(?:likelihood|elbo)": "nll",
    r"neg_(?:root_)?mean_\w+_error": "r2",
    r"rouge_l(?:sum)?": "rougel",
    r"si_?s[dn]r": "sisdr",
    r"l_(?:pix|total|g_pix|rec|percep)": "loss",  # BasicSR's
    r"abs_?rel": "abs+rel",
    r"edit_?distance": "edit+distance",
}
_PHRASE = re.compile("|".join(f"(?<![a-z])({phrase})(?![a-z])" for phrase in _PHRASES))
_GLUED_SPLIT = re.compile(
    r"(train(?:ing)?|val(?:id(?:ation)?)?|eval|test(?:ing)?|dev)([a-z]{2,}\d*)"
)
_LOSS_LIKE = re.compile(r"(?<![a-z])loss(?!_?(?:scale|weight|coef|ppl))|[a-z]loss$")
_NUMBERED = re.compile(r"([a-z]+)\d+k?")
#: Matches a variant that is easier than the field's main metric, or covers only part of the data.
_VARIANT = re.compile(
    r"(?:top|acc|accuracy|prec)_?(?:5|10|3)(?!\d)|ap_?(?:50|75|0_5)(?![\d_]*95)|ap_?[sml]$|(?:^|_)"
    r"(?:aux|class|cls|per_class|small|medium|large|step|summary|iterations)(?:_|$)"
)
#: Words for times, sizes and settings, which are often printed among the results.
_NO_RESULT = word_set(
    "time runtime duration second seconds sec speed fps throughput eta epoch epochs lr steps "
    "tokens images instances labels targets samples examples count num n size length len lengths "
    "stalled scale weight thr threshold maxdets std var memory mem flos tp fp tn fn support"
)
_SO_FAR = frozenset({"best", "minimum", "maximum", "lowest", "highest"})
#: Detectors and classifiers report their validation under these prefixes, and name no split.
_HELD_OUT_GROUPS = ("metrics/", "accuracy/", "coco/", "bbox/", "segm/", "keypoints/", "sem_seg/")


@lru_cache(maxsize=8192)
def name_words(name: str) -> tuple[str, ...]:
    """Split a series' name into the words by which it is judged.

    `train/valMAE` has the words train, val and mae. A known phrase becomes one word, so
    `word_error_rate` is `wer`. For the free text of a log's line, see `general/vocabulary.py`.
    """
    text = "_".join(re.findall(r"[a-z0-9]+", re.sub(r"\(\w\)$", "", name.lower())))
    text = _PHRASE.sub(lambda match: list(_PHRASES.values())[(match.lastindex or 1) - 1], text)
    words: list[str] = []
    for word in text.split("_"):
        words += split_glued_word(word.replace("+", "_"))
    return tuple(words)


def split_glued_word(word: str) -> tuple[str, ...]:
    """Separate a split's name from the word that is glued to it, as in `valloss` and `testset`."""
    glued = _GLUED_SPLIT.fullmatch(word)
    return (
        glued.groups()
        if glued and (_tier_and_direction(glued[2]) or glued[2] == "set")
        else (word,)
    )


def _tier_and_direction(word: str) -> tuple[int, Direction] | None:
    """Return the tier and the direction of a word, or None if it names no known metric."""
    if word.endswith("loss") and word != "gloss":
        return _KNOWN["loss"]
    return _KNOWN.get(_stem(word))


def _stem(word: str) -> str:
    """Remove a trailing number, so that `map50` is an mAP and `fid50k` an FID."""
    numbered = None if word in _KNOWN else _NUMBERED.fullmatch(word)
    return numbered[1] if numbered else word


@lru_cache(maxsize=8192)
def _main_word(name: str) -> str | None:
    """Return the word that says which metric this is.

    A word for a loss always wins, so `dice_loss` is a loss. Otherwise the last known word wins, so
    `error_detection_f1` is an F1.
    """
    words = name_words(name)
    # As the last word, `per` is the phone error rate.
    known = [
        w
        for i, w in enumerate(words)
        if _tier_and_direction(w) and (w != "per" or i == len(words) - 1)
    ]
    losses = [word for word in known if word.endswith("loss")]
    strong = [word for word in known if word.rstrip("0123456789") not in _WEAK]
    return next(reversed(losses or strong or known), None)


def direction_of(name: str) -> Direction | None:
    """Return which way is better, or None if the name does not tell."""
    found = _tier_and_direction(_main_word(name) or "")
    return found[1] if found else None


@lru_cache(maxsize=8192)
def is_sure_metric(name: str) -> bool:
    """Whether the name is of a metric, and is seldom seen outside training, as `bleu` is."""
    stems = map(_stem, name_words(name))
    is_known = any(
        word in _KNOWN and word not in _LIKELY and word not in _EVERYDAY and word != "loss"
        for word in stems
    )
    is_sure = is_known or is_loss_like(name) or bool(_ALSO_SURE.search(name.lower()))
    return is_sure and not _is_a_setting(name)


@lru_cache(maxsize=8192)
def is_metric(name: str) -> bool:
    """Whether the name is probably of a metric. This includes vaguer words, such as `score`."""
    if _is_a_setting(name):
        return False
    if name.startswith(("val/", "test/")) and direction_of(name):
        return True
    is_likely = not _LIKELY.isdisjoint(name_words(name)) or _ALSO_LIKELY.search(name.lower())
    return bool(is_likely) or is_sure_metric(name)


def _is_a_setting(name: str) -> bool:
    """`dice_weight` and `score_thresh` are settings, while `weight_loss` is a metric."""
    words = [word for word in name_words(name) if word not in SPLITS]
    return bool(words) and words[-1] in _SETTING_WORDS


def main_word_of(name: str) -> str:
    """Return the word that says which metric this is, in one spelling, or "" if there is none."""
    word = _stem(_main_word(name) or "")
    return "acc" if word.startswith("acc") else word


def is_evaluation_score(name: str) -> bool:
    return main_word_of(name) in _EVALUATION_SCORES


@lru_cache(maxsize=8192)
def is_loss_like(name: str) -> bool:
    """Whether the name mentions a loss, other than its scale or its weight.

    This decides which series may become `train/loss`. It accepts a GAN's `gloss`, and rejects
    `loss_scale`. `main_word_is_loss` does the opposite for both.
    """
    return bool(_LOSS_LIKE.search(name.lower()))


def main_word_is_loss(name: str) -> bool:
    """Whether the word that gives the name its direction and its rank is a word for a loss.

    This tells losses from scores. It is true of `loss_scale` too; `is_result` rejects that.
    """
    return (_main_word(name) or "").endswith("loss")


def rank_of(name: str) -> tuple[float, bool]:
    """Return a sort key that puts first the metrics by which models are usually ranked."""
    found = _tier_and_direction(_main_word(name) or "")
    is_variant = _VARIANT.search("_".join(name_words(name))) is not None
    return (found[0] if found else UNKNOWN_TIER) + _VARIANT_PENALTY * is_variant, is_variant


def is_result(name: str) -> bool:
    """Return false for a time, a size or a counter, and for the best value so far."""
    words = name_words(name)
    if name.startswith(("speed/", "memory/")) or not _SO_FAR.isdisjoint(words):
        return False
    if words[-1] in _NO_RESULT and direction_of(name) is None:
        return False
    # Only words after the main word count: `acc_std` is no result, but `time_series_mse` is one.
    after = words[words.index(main) + 1 :] if (main := _main_word(name)) else words
    return _NO_RESULT.isdisjoint(set(after) - {"epoch"})


def is_best_so_far(name: str) -> bool:
    return not _SO_FAR.isdisjoint(name_words(name))


@lru_cache(maxsize=8192)
def split_of(name: str) -> str:
    """Return the split that a series' name implies: train, val or test.

    A word in the label wins over a `train/` prefix, which a series gets by default.
    """
    words = name_words(name)
    label = words[1:] if name.startswith("train/") else words
    splits = [SPLITS[word] for word in label if word in SPLITS]
    splits += [SHORT_SPLITS[word] for word in label[:1] if word in SHORT_SPLITS]
    if splits:
        return "val" if "val" in splits else splits[0]
    return "val" if name.lower().startswith(_HELD_OUT_GROUPS) else "train"


def held_out(names: Iterable[str]) -> list[str]:
    """Return the results on validation data, or those on test data if there are none."""
    results = [name for name in names if split_of(name) != "train" and is_result(name)]
    return [name for name in results if split_of(name) == "val"] or results
