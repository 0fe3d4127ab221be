"""The parts of the estimators' docstrings that they have in common."""

import inspect
from textwrap import indent, shorten
from typing import Any

_PARTS = {
    "kernel": """\
kernel : {'rbf', 'linear', 'poly', 'sigmoid', 'laplacian', 'tanimoto', 'precomputed'} or callable
    The default is 'rbf'. A callable takes two sets of rows, and returns their kernel matrix.
degree : int, default=3
    The degree of 'poly'.
coef0 : float, default=0.0
    The constant in 'poly' and 'sigmoid'.""",
    "gamma": """\
gamma : {'scale', 'auto'} or float, default='scale'
    'scale' is 1 / (n_features * X.var()), with rows counted by their weights, and 'auto' is
    1 / n_features. For 'laplacian', 'scale' has X.std() in place of X.var().""",
    "solver": """\
tol : float, default=1e-3
    The largest KKT violation that counts as optimal.
cache_size : float, default=200
    The most megabytes of kernel values that a fit stores at a time.
max_iter : int, default=-1
    The most two-variable steps for each binary problem. -1 allows a million, and 20,000 more
    for each row, which only badly scaled problems use up.""",
    "resume": """\
shrinking : bool, default=True
    Whether to skip rows whose α stays at a bound. It changes the time, not the optimum.
warm_start : bool, default=False
    Whether `fit` starts from the last fit's multipliers.""",
    "linear": """\
tol : float, default=1e-4
    The largest duality gap that counts as optimal, relative to the objective.
fit_intercept : bool, default=True
    Whether there is an intercept. It is never penalised.
max_iter : int, default=1000
    The most Newton steps, or passes over wide rows, for each binary problem. -1 is 100,000.
dual, intercept_scaling
    For compatibility: one deterministic method solves both primal and dual, and
    `intercept_scaling` must be 1.""",
    "time_limit": """\
time_limit : float, default=None
    Seconds after which iteration stops. The model so far is kept, and certified as it is.""",
    "threads": """\
n_jobs : int, default=None
    Threads to use. None and -1 take all cores, within OMP_NUM_THREADS. The count never
    changes the model.
verbose : bool, default=False
    Whether to show a progress bar and the outcome on standard error.""",
    "device": """\
device : {'cpu', 'cuda'}, default='cpu'
    Where kernel values are computed. 'cuda' needs a build with CUDA, and an NVIDIA GPU.""",
    "class_weight": """\
class_weight : dict or 'balanced', default=None
    Multiplies the weight of each class's rows. 'balanced' makes all classes weigh the same.""",
    "probability": """\
probability : bool, default=False
    Whether to fit probabilities too.
predict_by : {'auto', 'votes', 'probability'}, default='auto'
    Whether a model that is fitted with probabilities predicts as it would without them, or gives
    the most probable class. 'auto' is 'probability', unless there are class weights: they move
    the boundary, and leave the probabilities calibrated.
random_state : int, RandomState or None, default=None
    Draws the folds that probabilities are fitted on.""",
    "classifier": """\
decision_function_shape : {'ovr', 'ovo'}, default='ovr'
    With many classes, one score for each class, or one value for each pair.
break_ties : bool, default=False
    Whether tied votes go to the class with the larger decision values, instead of the first.""",
    "grid": """\
Cs : sequence of float, default=None
    The values of C. None is 0.1, 1, 10, 100 and 1000.
gammas : sequence of float, default=None
    The values of γ. None is 1/16, 1/4, 1, 4 and 16 times the value of 'scale'.""",
    "search": """\
cv : int, splitter or iterable of (train, test), default=5
    As in `sklearn.model_selection.GridSearchCV`.
scoring : str or callable, default=None
    One scorer, as in `GridSearchCV`. None is accuracy, or R² for a regression.""",
    "search_results": """\
best_params_ : dict
    The point with the best mean score, the smallest among equals.
best_estimator_ : estimator
    The plain estimator at that point. It shares the search's fitted model.
best_score_, best_index_, n_splits_, cv_results_
    As in `sklearn.model_selection.GridSearchCV`, without the timings.""",
    "attributes": """\
certificate_ : Certificate
    How the fit ended, and its optimality recomputed in float64.
intercept_ : ndarray of shape (n_problems,)
    The bias b of each binary problem, or of each target.
margin_ : float or ndarray of shape (n_problems,)
    1/‖w‖, the distance from the separating hyperplane to either supporting one.
coef_ : ndarray of shape (n_problems, n_features)
    w, for a linear kernel.
n_iter_, fit_status_, n_features_in_, feature_names_in_
    As in scikit-learn.""",
    "support": """\
support_ : ndarray of shape (n_SV,)
    The numbers of the rows with α > 0.
support_vectors_ : {ndarray, sparse matrix} of shape (n_SV, n_features)
n_support_ : ndarray of shape (n_classes,) or (1,)
dual_coef_ : {ndarray, sparse matrix} of shape (n_classes - 1, n_SV) or (n_targets, n_SV)
    yα, in scikit-learn's layout.
gamma_ : float or None
    The γ that was used.""",
    "classes": """\
classes_, class_weight_ : ndarray of shape (n_classes,)""",
}
_PARTS["single_fit"] = "\n".join(
    _PARTS[name]
    for name in ("kernel", "gamma", "solver", "resume", "time_limit", "threads", "device")
)


class _ShortSignature(inspect.Signature):
    """Holds every parameter, and prints the first few. The docstring describes them all."""

    def format(self, **_: Any) -> str:
        plain = [p.replace(annotation=p.empty) for p in self.parameters.values()]
        return shorten(str(inspect.Signature(plain)), 72, placeholder=" ...)")

    __str__ = format


class _SignatureOfOwner:
    """The `__signature__` that `help` opens with. A subclass gets that of its own constructor."""

    def __get__(self, instance: object, owner: Any) -> inspect.Signature:
        parameters = list(inspect.signature(owner.__init__).parameters.values())[1:]
        # A class's own parameters come first, and those that cannot change a model come last.
        rank = dict.fromkeys(inspect.get_annotations(owner), -1) | {"verbose": 1, "n_jobs": 1}
        return _ShortSignature(sorted(parameters, key=lambda p: (p.kind, rank.get(p.name, 0))))


def add_shared_docs(cls: Any) -> None:
    """Replace each line `%name%` of the docstring with that part, and shorten the signature."""
    lines = []
    for line in (cls.__doc__ or "").splitlines():
        name = line.strip()
        margin = line.removesuffix(name)
        lines.append(indent(_PARTS[name.strip("%")], margin) if name.startswith("%") else line)
    cls.__doc__ = "\n".join(lines)
    cls.__signature__ = _SignatureOfOwner()
