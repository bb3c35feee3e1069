"""The kinds of input. To add one, write a module like these, and name it in the two lists below.

A module has subclasses of `cemap.networks.inputs.Input`, and a function `proposals(model, sample, preprocess)`. That
returns the ways in which the model might take the sample, the likeliest first, or nothing for other inputs.
"""

from collections.abc import Sequence
from typing import Any

from torch import nn

from cemap.inputs.kinds import array, fields, image, table, text, values
from cemap.inputs.kinds.array import ArrayInput
from cemap.inputs.kinds.fields import DictInput, TupleInput
from cemap.inputs.kinds.image import CodedImage, ImageInput
from cemap.inputs.kinds.table import CodedTable, TableInput
from cemap.inputs.kinds.text import CodedText, TextInput
from cemap.inputs.kinds.values import CodedFiles, CodedValues
from cemap.networks.inputs import Input

MODULES = (text, image, table, values, fields, array)  # in the order in which they are asked
StoredInput = (
    ImageInput
    | CodedImage
    | TextInput
    | CodedText
    | TableInput
    | CodedTable
    | ArrayInput
    | DictInput
    | TupleInput
    | CodedValues
    | CodedFiles
)


def possible_inputs(model: nn.Module, sample: Sequence[Any], preprocess: Any) -> Sequence[Input]:
    return next(found for module in MODULES if (found := module.proposals(model, sample, preprocess)))
