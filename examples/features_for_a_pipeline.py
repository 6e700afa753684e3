"""Give a linear model five formulas as features, on the wines that come with scikit-learn.

The table is Forina and colleagues' chemical analysis of 178 wines from three cultivars.
"""

from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skevo import SymbolicTransformer

wine = load_wine()
X, new_X, y, new_y = train_test_split(wine.data, wine.target, stratify=wine.target, random_state=0)

features = SymbolicTransformer(n_components=5, max_complexity=15, max_iter=20, random_state=0)
model = make_pipeline(features, StandardScaler(), LogisticRegression()).fit(X, y)
plain = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)

print(*features.get_feature_names_out(wine.feature_names), sep="\n")
print(f"\nAccuracy on {len(new_y)} other wines")
print(f"  from these five features: {model.score(new_X, new_y):.0%}")
print(f"  from all {X.shape[1]} columns: {plain.score(new_X, new_y):.0%}")
