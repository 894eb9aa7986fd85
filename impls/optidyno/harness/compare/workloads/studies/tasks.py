"""Tuning scikit-learn's models on the data that comes with it.

The score is the cross-validated error, and the seed picks the folds. Iterations and data are cut
so that an evaluation takes tens of milliseconds.
"""

from abc import abstractmethod
from functools import cache
from typing import Any

import numpy as np

from optidyno.harness.compare.workloads.studies.problem import Problem

_FOLDS, _MOST_ROWS, _MOST_ITERATIONS = 3, 570, 3000


@cache
def _folds(data: str, seed: int) -> list[tuple[Any, Any, Any, Any]]:
    """The inputs and targets to fit, and those to test, standardised by the first."""
    from sklearn import datasets, model_selection, preprocessing

    x, y = (n[:_MOST_ROWS] for n in getattr(datasets, f"load_{data}")(return_X_y=True))
    splitter = model_selection.StratifiedKFold
    if data == "diabetes":
        splitter, y = model_selection.KFold, preprocessing.scale(y)
    folds = []
    for fit, test in splitter(_FOLDS, shuffle=True, random_state=seed).split(x, y):
        scaled = preprocessing.StandardScaler().fit(x[fit]).transform(x)
        folds.append((scaled[fit], y[fit], scaled[test], y[test]))
    return folds


class _Task(Problem):
    trials = 50
    data: str

    @abstractmethod
    def model(self, trial: Any) -> Any:
        """One that is not yet fitted."""

    def error(self, model: Any, x: Any, y: Any) -> Any:
        """The mean squared error, or else the share that is misclassified."""
        predicted = model.predict(x)
        return np.mean((predicted - y) ** 2 if self.data == "diabetes" else predicted != y)

    def score(self, trial: Any) -> float:
        model, folds = self.model(trial), _folds(self.data, self.seed)
        return float(np.mean([self.error(model.fit(x, y), *test) for x, y, *test in folds]))


class _OfProbabilities(_Task):
    def error(self, model: Any, x: Any, y: Any) -> Any:
        """The log loss."""
        return -np.log(model.predict_proba(x)[np.arange(len(y)), y].clip(1e-15)).mean()


class Svr(_Task):
    name, data = "SVR on diabetes", "diabetes"

    def model(self, trial: Any) -> Any:
        from sklearn.svm import SVR

        return SVR(
            C=trial.suggest_float("C", 1e-3, 1e3, log=True),
            gamma=trial.suggest_float("gamma", 1e-5, 10, log=True),
            epsilon=trial.suggest_float("epsilon", 1e-3, 1, log=True),
            max_iter=_MOST_ITERATIONS,
        )


class Boosting(_Task):
    name, data = "boosting on diabetes", "diabetes"

    def model(self, trial: Any) -> Any:
        from sklearn.ensemble import GradientBoostingRegressor

        return GradientBoostingRegressor(
            n_estimators=10,
            learning_rate=trial.suggest_float("learning_rate", 1e-3, 1, log=True),
            max_depth=trial.suggest_int("max_depth", 1, 8),
            min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 64, log=True),
            subsample=trial.suggest_float("subsample", 0.2, 1),
            max_features=trial.suggest_float("max_features", 0.1, 1),
            random_state=0,
        )


class Svc(_Task):
    name, data = "SVC on digits", "digits"

    def model(self, trial: Any) -> Any:
        from sklearn.svm import SVC

        return SVC(
            kernel=trial.suggest_categorical("kernel", ["rbf", "poly", "sigmoid"]),
            C=trial.suggest_float("C", 1e-3, 1e4, log=True),
            gamma=trial.suggest_float("gamma", 1e-6, 10, log=True),
            coef0=trial.suggest_float("coef0", -1, 1),
            max_iter=_MOST_ITERATIONS,
        )


class Tree(_OfProbabilities):
    name, data = "a tree on breast cancer", "breast_cancer"

    def model(self, trial: Any) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(
            criterion=trial.suggest_categorical("criterion", ["gini", "entropy"]),
            max_depth=trial.suggest_int("max_depth", 1, 12),
            min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 64, log=True),
            max_features=trial.suggest_float("max_features", 0.05, 1),
            ccp_alpha=trial.suggest_float("ccp_alpha", 1e-5, 0.1, log=True),
            random_state=0,
        )


class Sgd(_OfProbabilities):
    name, data = "SGD on breast cancer", "breast_cancer"

    def model(self, trial: Any) -> Any:
        from sklearn.linear_model import SGDClassifier

        return SGDClassifier(
            loss="log_loss",
            penalty="elasticnet",
            alpha=trial.suggest_float("alpha", 1e-7, 1, log=True),
            l1_ratio=trial.suggest_float("l1_ratio", 0, 1),
            eta0=trial.suggest_float("eta0", 1e-5, 10, log=True),
            learning_rate=trial.suggest_categorical("schedule", ["constant", "invscaling"]),
            max_iter=30,
            random_state=0,
        )


class Mlp(_OfProbabilities):
    name, data = "an MLP on digits", "digits"

    def model(self, trial: Any) -> Any:
        from sklearn.neural_network import MLPClassifier

        return MLPClassifier(
            hidden_layer_sizes=[trial.suggest_int("units", 8, 128, step=8)],
            activation=trial.suggest_categorical("activation", ["relu", "tanh", "logistic"]),
            learning_rate_init=trial.suggest_float("rate", 1e-5, 1, log=True),
            alpha=trial.suggest_float("alpha", 1e-7, 10, log=True),
            beta_1=trial.suggest_float("beta_1", 0.5, 0.99),
            max_iter=6,
            random_state=0,
        )


class Classifiers(_Task):
    name, data = "four classifiers on digits", "digits"

    def model(self, trial: Any) -> Any:
        from sklearn.decomposition import PCA
        from sklearn.pipeline import make_pipeline

        kept = trial.suggest_int("components", 4, 60, step=4)
        return make_pipeline(PCA(kept, svd_solver="covariance_eigh"), self._classifier(trial))

    def _classifier(self, trial: Any) -> Any:
        from sklearn import linear_model, neighbors, svm, tree

        match trial.suggest_categorical("model", ["logistic", "svc", "neighbours", "tree"]):
            case "logistic":
                weight = trial.suggest_float("logistic_C", 1e-4, 1e4, log=True)
                return linear_model.LogisticRegression(C=weight, max_iter=30)
            case "svc":
                return svm.SVC(
                    C=trial.suggest_float("svc_C", 1e-3, 1e4, log=True),
                    gamma=trial.suggest_float("gamma", 1e-6, 10, log=True),
                    max_iter=_MOST_ITERATIONS,
                )
            case "neighbours":
                return neighbors.KNeighborsClassifier(
                    trial.suggest_int("neighbours", 1, 50, log=True),
                    weights=trial.suggest_categorical("weights", ["uniform", "distance"]),
                )
        depth = trial.suggest_int("max_depth", 2, 16)
        return tree.DecisionTreeClassifier(max_depth=depth, random_state=0)


PROBLEMS = Boosting, Tree, Mlp, Svc, Sgd, Svr, Classifiers
