"""The papers' claims, and their figures as JSD, KL, old accuracy, accuracy and, where it is printed, entropy."""

from uneven.studies.claims import Claim

Figures = tuple[float, ...]

SCORES = ("jsd", "kl", "accuracy_old", "accuracy", "entropy")
TAG_SCORES = ("mrr", "precision", "recall", "f1")

# Zhang et al., Tables 4, 8 and 9. A row has the budgets 150k, 15k and 6k.
BUDGETS = ("150k", "15k", "6k")
# fmt: off
METHODS: dict[str, dict[str, tuple[Figures, ...]]] = {
    "snli": {
        "plain-single":          ((.252, .548, .670, .670), (.264, .569, .648, .650), (.283, .556, .632, .626)),
        "mixup-single":          ((.251, .470, .672, .682), (.263, .566, .646, .654), (.277, .544, .628, .626)),
        "plain":                 ((.240, .355, .676, .672), (.268, .438, .642, .654), (.279, .502, .633, .628)),
        "upsample":              ((.245, .292, .664, .674), (.261, .371, .620, .660), (.270, .491, .618, .620)),
        "curriculum":            ((.217, .227, .685, .722), (.254, .285, .628, .668), (.272, .496, .636, .629)),
        "mixup":                 ((.233, .285, .682, .682), (.252, .384, .662, .658), (.267, .490, .610, .636)),
        "mixup-semi-single":     ((.251, .472, .672, .670), (.264, .492, .660, .656), (.275, .504, .638, .628)),
        "mixup-semi-curriculum": ((.250, .454, .674, .674), (.263, .461, .662, .660), (.270, .496, .632, .636)),
        "mixup-semi":            ((.232, .283, .686, .694), (.248, .341, .668, .666), (.266, .390, .602, .642)),
    },
    "mnli": {
        "plain-single":          ((.312, .572, .628, .578), (.319, .686, .552, .528), (.330, .753, .516, .526)),
        "mixup-single":          ((.300, .567, .628, .580), (.315, .694, .555, .530), (.321, .696, .518, .528)),
        "plain":                 ((.256, .370, .626, .584), (.269, .393, .550, .530), (.302, .422, .520, .532)),
        "upsample":              ((.249, .293, .614, .610), (.251, .341, .545, .588), (.285, .421, .506, .528)),
        "curriculum":            ((.213, .216, .638, .646), (.246, .258, .560, .562), (.298, .414, .519, .531)),
        "mixup":                 ((.243, .288, .598, .602), (.254, .357, .534, .568), (.271, .409, .520, .539)),
        "mixup-semi-single":     ((.294, .537, .626, .566), (.301, .539, .544, .560), (.309, .617, .519, .529)),
        "mixup-semi-curriculum": ((.290, .510, .626, .570), (.290, .491, .554, .564), (.295, .571, .521, .533)),
        "mixup-semi":            ((.241, .287, .596, .610), (.252, .348, .548, .570), (.266, .384, .522, .540)),
    },
}

# Table 3
HIGH_BUDGET: dict[str, dict[str, Figures]] = {
    "snli": {"checkpoint": (.242, .548, .684, .710), "curriculum": (.183, .211, .698, .748)},
    "mnli": {"checkpoint": (.308, .799, .670, .604), "curriculum": (.192, .180, .646, .691)},
}

# Table 5, on UFET's test set, as TAG_SCORES. A row is a method and its labels: all, 500 x 1, or 100 x 1 + 200 x 2.
TYPING: dict[str, Figures] = {
    "plain-all":         (.178, .447, .153, .228),
    "mixup-all":         (.198, .453, .203, .280),
    "plain-single":      (.172, .458, .093, .154),
    "mixup-single":      (.176, .460, .095, .157),
    "plain":             (.180, .461, .103, .168),
    "curriculum":        (.181, .485, .101, .167),
    "mixup":             (.183, .496, .103, .171),
    "mixup-semi-single": (.173, .474, .096, .160),
    "mixup-semi":        (.181, .491, .106, .174),
}

# Table 6
DOMAIN_SHIFT: dict[str, Figures] = {"curriculum": (.339, .479, .432, .324), "mixup": (.324, .489, .490, .480)}

# Table 7, on MNLI
CALIBRATION: dict[str, Figures] = {
    "checkpoint":      (.308, .799, .670, .604, .414),
    "temperature":     (.233, .324, .670, .604, .720),
    "smoothing":       (.245, .347, .670, .604, .722),
    "label-smoothing": (.252, .372, .680, .602, .701),
    "curriculum":      (.192, .180, .646, .691, .868),
}

# Table 10, on SNLI, by votes per multi item
VOTES_PER_ITEM: dict[int, Figures] = {
    0:  (.25, .55, .676, .688, .363),
    5:  (.19, .22, .676, .732, .701),
    10: (.19, .22, .684, .732, .643),
    20: (.20, .22, .676, .726, .695),
}

# Section 4.4, on SNLI, by votes per item
SMALL_BUDGET: dict[int, Figures] = {1: (.3578, .4671, .581, .602), 2: (.3355, .4529, .592, .614)}

# Nie et al., on the whole files
SCOREBOARD: dict[str, dict[str, Figures]] = {
    "snli": {
        "chance":          (.3830, .5457, .4472, .5370),
        "estimated_human": (.0614, .0411, .775, .94),
        "DistilBERT":      (.2439, .4682, .6711, .7021),
        "RoBERTa-base":    (.2294, .5045, .7272, .7536),
        "RoBERTa-large":   (.2210, .4937, .7490, .7867),
        "BART":            (.2203, .4714, .7424, .7827),
    },
    "mnli": {
        "chance":          (.3023, .3559, .4509, .4634),
        "estimated_human": (.0695, .0381, .66, .86),
        "DistilBERT":      (.3133, .6652, .5472, .5103),
        "RoBERTa-base":    (.3073, .7807, .6391, .5922),
        "RoBERTa-large":   (.3112, .8701, .6742, .6354),
        "BART":            (.3165, .8845, .6635, .5922),
    },
    "alphanli": {
        "chance":          (.3205, .4060, .5098, .5052),
        "estimated_human": (.0421, .0373, .885, .97),
        "DistilBERT":      (.3101, 1.0345, .5920, .6070),
        "RoBERTa-base":    (.2394, .8272, .7154, .7396),
        "RoBERTa-large":   (.2128, 1.3898, .8531, .8368),
        "BART":            (.2215, 1.5794, .8185, .8140),
    },
}
# fmt: on

# Zhang et al., sections 4.2 and 4.4
_AT_EVERY_BUDGET = (
    Claim("multi items beat as many single votes", "plain", "plain-single"),
    Claim("MixUp beats shuffling", "mixup", "plain"),
)
_CURRICULUM_OVERTAKES = Claim("the curriculum overtakes MixUp", "curriculum", "mixup")
METHOD_CLAIMS = {
    "6k": (
        *_AT_EVERY_BUDGET,
        Claim("MixUp beats the curriculum", "mixup", "curriculum"),
        Claim("unlabelled items help single votes", "mixup-semi-single", "mixup-single"),
        Claim("unlabelled items help single and multi items", "mixup-semi", "mixup"),
    ),
    "15k": (*_AT_EVERY_BUDGET, _CURRICULUM_OVERTAKES),
    "150k": (
        *_AT_EVERY_BUDGET,
        _CURRICULUM_OVERTAKES,
        Claim("unlabelled items do harm", "mixup-single", "mixup-semi-single", "accuracy"),
    ),
}
DOMAIN_SHIFT_CLAIMS = (Claim("MixUp carries over better", "mixup", "curriculum", "accuracy"),)
SMALL_BUDGET_CLAIMS = (Claim("two votes each beat twice the items", "500 x 2", "1,000 x 1"),)
