"""The imports that a small model forgets or gets wrong."""

_FROM = {
    "scipy.stats": "anderson chi2_contingency f_oneway kruskal kstest kurtosis linregress mannwhitneyu normaltest "
    "pearsonr shapiro skew spearmanr ttest_ind ttest_rel zscore",
    "math": "sqrt",
    "statistics": "mean median stdev",
    "sklearn.cluster": "KMeans",
    "sklearn.decomposition": "PCA",
    "sklearn.ensemble": "RandomForestClassifier RandomForestRegressor",
    "sklearn.impute": "KNNImputer SimpleImputer",
    "sklearn.linear_model": "Lasso LinearRegression LogisticRegression Ridge",
    "sklearn.metrics": "accuracy_score confusion_matrix f1_score mean_absolute_error mean_squared_error "
    "precision_score r2_score recall_score roc_auc_score root_mean_squared_error",
    "sklearn.model_selection": "cross_val_score train_test_split",
    "sklearn.neighbors": "KNeighborsClassifier",
    "sklearn.preprocessing": "LabelEncoder MinMaxScaler OneHotEncoder PolynomialFeatures StandardScaler",
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor",
}
MODULES = {
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "plt": "import matplotlib.pyplot as plt",
    "sm": "import statsmodels.api as sm",
    "stats": "from scipy import stats",
    **{name: f"import {name}" for name in ("json", "math", "re", "scipy", "statistics")},
}
FUNCTIONS = {name: f"from {module} import {name}" for module, names in _FROM.items() for name in names.split()}
