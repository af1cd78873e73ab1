"""The equation behind each step of Why, numbered as in the two papers."""

from ...framework import html
from ...framework.html import Markup


def _equation(source: str, formula: Markup, symbols: str) -> Markup:
    return html.fill('<p class="formula">{}</p>{}', formula, html.hint(f"{symbols} {source}".strip()))


BLANK = _equation(
    "KNN-C, equation 1.",
    Markup("x<sub>prompt</sub> = T(x)<br>p(w) = softmax(W h<sub>[MASK]</sub>)<sub>w</sub>"),
    "T is the template, h the model's vector at the blank, and W its output layer over all words w.",
)
DEMONSTRATIONS = _equation(
    "KNN-C, equation 3.",
    Markup("x<sub>demo</sub> = T(x<sup>1</sup>) ⊕ … ⊕ T(x<sup>|Y|</sup>) ⊕ T(x)"),
    "One example of each class, with its label word in the blank, is joined (⊕) to the text.",
)
LABEL_WORDS = _equation(
    "KNN-C, equation 2; ConsPrompt, equation 3.",
    Markup("p(y | x) = p(M(y)) / Σ<sub>y′</sub> p(M(y′))"),
    "M(y) is the label word of class y. Several words, or a word of several tokens, are averaged as logits.",
)
MEAN = _equation(
    "",
    Markup("p(y | x) = Σ<sub>i</sub> w<sub>i</sub> · p<sub>i</sub>(y | x)"),
    "Each row has the weight w. Prompts weigh the same, as in the KNN-C paper's ensemble.",
)
LANGUAGE_MODEL = _equation(
    "KNN-C, equation 3.",
    Markup("p<sub>L</sub>(y | x) = p<sub>L</sub>([MASK] = M(y) | x<sub>demo</sub>)"),
    "M(y) is the label word of class y, and the answer is averaged over the prompts.",
)
VOTES = _equation(
    "KNN-C, equations 4 and 8.",
    Markup(
        "p<sub>kNN</sub>(y | x) ∝ Σ<sub>i: y<sub>i</sub> = y</sub> "
        "exp(−d(h<sub>i</sub>, h)<sup>2</sup> / τ)<br>"
        "FR: h → ReLU(W<sub>f</sub> h + b<sub>f</sub>)"
    ),
    "h is the text's vector at the blank, and i runs over its k nearest keys in the datastore.",
)
ANS = _equation(
    "KNN-C, equation 6.",
    Markup("p<sub>a</sub>(k | x) = softmax(f<sub>ANS</sub>([d, c]))"),
    "f is a small network. d are the neighbours' distances, and c counts their distinct labels.",
)
LAMBDA = _equation(
    "KNN-C, equation 5.",
    Markup("p(y | x) = (1 − λ) · p<sub>kNN</sub>(y | x) + λ · p<sub>L</sub>(y | x)"),
    "λ is the language model's weight.",
)
AGGREGATE = _equation(
    "KNN-C, equation 7.",
    Markup("p(y | x) = Σ<sub>k</sub> p<sub>a</sub>(k | x) · p<sub>kNN</sub>(y | x)"),
    "k = 0 is the language model. Each cell is such a product, averaged over the prompts.",
)
CONTRAST = _equation(
    "ConsPrompt, equations 5 and 7.",
    Markup("S(i, j) = −log [exp(s<sub>ij</sub> / τ) / Σ<sub>k</sub> exp(s<sub>ik</sub> / τ)]"),
    "s is the cosine between vectors at the blank. j is the positive, and k runs over it and the negatives.",
)
VECTORS = _equation(
    "ConsPrompt, equation 6.",
    Markup("s<sub>i</sub> = PLM(T(x<sub>i</sub>))"),
    "s is the language model's vector at the blank of example i under the template T.",
)
JOINT_LOSS = _equation(
    "ConsPrompt, equations 4, 8 and 9.",
    Markup("L = L<sub>CE</sub> + t · L<sub>BC</sub> + a · L<sub>PC</sub>"),
    "Cross-entropy on the label words, plus contrast within the batch and across two templates.",
)
CROSS_ENTROPY = _equation(
    "ConsPrompt, equation 4.",
    Markup("L<sub>CE</sub> = −mean<sub>i</sub> log p(y<sub>i</sub> | x<sub>i</sub>)"),
    "The mean is over the examples of a batch. A method may add losses of its own.",
)
WEIGHTS = _equation(
    "",
    Markup("w = argmax<sub>w</sub> Π<sub>i</sub> p<sub>w</sub>(y<sub>i</sub> | x<sub>i</sub>) · prior(w)"),
    "Each example i is scored as if it had been left out of the fit.",
)
SOFTMAX = _equation(
    "",
    Markup(
        "z<sub>y</sub> = Σ<sub>i</sub> e<sub>iy</sub><br>"
        "p(y | x) = exp(z<sub>y</sub>) / Σ<sub>y′</sub> exp(z<sub>y′</sub>)"
    ),
    "e is input i's evidence for class y, in log odds, with its weight included.",
)
SIGMOID = _equation(
    "",
    Markup("z<sub>y</sub> = Σ<sub>i</sub> e<sub>iy</sub><br>p(y | x) = 1 / (1 + exp(−z<sub>y</sub>))"),
    "e is input i's evidence for label y, in log odds, with its weight included.",
)
COSINE = _equation(
    "",
    Markup("similarity = cos(v − m, v<sub>i</sub> − m)"),
    "v is a text's vector, and m the examples' mean.",
)
