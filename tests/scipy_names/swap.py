"""A pytest plugin that makes SciPy's own tests import howfar.scipy in place of scipy.spatial.distance."""

import sys
import types

import scipy.spatial

import howfar.scipy

swapped = types.ModuleType("scipy.spatial.distance")
vars(swapped).update(vars(scipy.spatial.distance))
vars(swapped).update({name: getattr(howfar.scipy, name) for name in howfar.scipy.__all__})
scipy.spatial.distance = sys.modules[swapped.__name__] = swapped
