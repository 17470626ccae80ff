"""Reading PyTorch's files of tensors."""

import pickle
import struct

TENSOR_FILE_DAMAGE = (
    pickle.UnpicklingError,
    struct.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
"""What `torch.load`, or the use of its result, raises for a cut-off file or one of another kind."""
