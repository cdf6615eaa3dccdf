from .reducers import MultiseedReducer as MultiseedReducer
from .reducers import NearestEnemyReducer as NearestEnemyReducer
from .reducers import PCAReducer as PCAReducer
from .reducers import RandomReducer as RandomReducer
