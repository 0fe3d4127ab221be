"""Importing this lets ``skl2onnx.to_onnx`` convert the estimators: ``pip install karush[onnx]``."""

from karush._base import BaseSVM
from karush.onnx import _estimators, _multiclass

__all__: list[str] = []

_estimators.register(BaseSVM)
BaseSVM._subclass_hooks.append(_estimators.register)
_multiclass.register()
