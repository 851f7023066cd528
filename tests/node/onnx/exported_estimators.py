"""Models that scikit-learn, LightGBM and XGBoost train, as their exporters write them by default."""

import warnings

import lightgbm
import numpy as np
import onnxmltools
import xgboost
from cases import emit, floats, random
from onnxmltools.convert.common.data_types import FloatTensorType
from reference import results_of
from skl2onnx import to_onnx
from sklearn import compose, ensemble, impute, linear_model, neighbors, neural_network, pipeline, preprocessing, svm

warnings.simplefilter("ignore")
np.random.seed(0)

x = floats(160, 5)
x[:, 4] = random.integers(0, 9, len(x))
amounts = x[:, 0] + x[:, 1] * x[:, 2] + x[:, 4] % 3 + 0.3 * floats(len(x)) - 1
holes = np.where(random.random(x.shape) < 0.1, np.float32(np.nan), x)
two, three = np.digitize(amounts, [0]), np.digitize(amounts, [-0.7, 0.7])
TEXTS = np.array(['"],<b>', "a\\b\n", "größer 猫"])


def check(name, model, rows, classes=None):
    """onnxruntime's maps become rows of scores, and its text becomes indices into the classes."""
    runs, labels = [], {}
    for feed in [{"X": rows[:60]}, {"X": rows[-1:]}]:
        results = results_of(model, feed)
        for output, result in results.items():
            if isinstance(result, list):
                labels[output] = classes.tolist()
                results[output] = np.float32([[row[label] for label in labels[output]] for row in result])
            elif result.dtype == object:
                labels[output] = classes.tolist()
                results[output] = np.int64([labels[output].index(label) for label in result])
        runs.append((feed, results))
    emit(name, model, runs, labels=labels)


def scikit(name, estimator, targets, rows=x, **options):
    model = to_onnx(estimator.fit(rows, targets), rows[:1], **options)
    check(name, model, rows, getattr(estimator, "classes_", None))


def boosted(name, convert, estimator, targets, **options):
    model = convert(estimator.fit(holes, targets, **options), initial_types=[("X", FloatTensorType([None, 5]))])
    check(name, model, holes, getattr(estimator, "classes_", None))


for kind, targets in [("two numbers", 4 * two + 3), ("three texts", TEXTS[three])]:
    scikit(f"a random forest of {kind}", ensemble.RandomForestClassifier(10, max_depth=4), targets)
    scikit(f"gradient boosting of {kind}", ensemble.GradientBoostingClassifier(n_estimators=3, max_depth=2), targets)
    scikit(f"a logistic regression of {kind}", linear_model.LogisticRegression(), targets)
    scikit(f"a perceptron of {kind}", pipeline.make_pipeline(preprocessing.StandardScaler(), neural_network.MLPClassifier(4, max_iter=9)), targets)
    scikit(f"support vectors of {kind}", svm.SVC(), targets)
    scikit(f"support vectors with probabilities of {kind}", svm.SVC(probability=True), targets)
    scikit(f"neighbours of {kind}", neighbors.KNeighborsClassifier(), targets)
    light = lightgbm.LGBMClassifier(n_estimators=3, num_leaves=6, min_child_samples=3, min_data_per_group=3, cat_smooth=1, n_jobs=1, verbose=-1)
    boosted(f"LightGBM of {kind}", onnxmltools.convert_lightgbm, light, targets, categorical_feature=[4])
for kind, targets in [("two classes", two), ("three classes", three)]:
    boosted(f"XGBoost of {kind}", onnxmltools.convert_xgboost, xgboost.XGBClassifier(n_estimators=3, max_depth=3, n_jobs=1), targets)
boosted("XGBoost of amounts", onnxmltools.convert_xgboost, xgboost.XGBRegressor(n_estimators=9, max_depth=3, n_jobs=1), amounts)
boosted("LightGBM of amounts", onnxmltools.convert_lightgbm, lightgbm.LGBMRegressor(n_estimators=9, n_jobs=1, verbose=-1), amounts)

scikit("a forest with no maps", ensemble.RandomForestClassifier(3, max_depth=3), TEXTS[two], options={"zipmap": False})
scikit("a forest of two amounts", ensemble.RandomForestRegressor(3, max_depth=3), np.c_[amounts, two])
scikit("an isolation forest", ensemble.IsolationForest(n_estimators=3, max_samples=16), None, target_opset={"": 18, "ai.onnx.ml": 3})
scikit("a linear regression", linear_model.Ridge(), amounts)
scikit("a linear machine", svm.LinearSVC(), TEXTS[two])
scikit("support vectors of amounts", svm.SVR(kernel="poly"), amounts)
columns = compose.make_column_transformer(
    (pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.RobustScaler(), preprocessing.Normalizer()), [0, 1, 2]),
    (preprocessing.Binarizer(), [4]),
    (preprocessing.OneHotEncoder(handle_unknown="ignore"), [4]),
    (preprocessing.OrdinalEncoder(), [4]),
)
scikit("a pipeline of columns", pipeline.make_pipeline(columns, linear_model.LogisticRegression()), three, np.c_[holes[:, :4], x[:, 4]])
