"""Takes arrays over from the Arrow PyCapsule interface, and lends their buffers to NumPy."""

import numpy as np

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

cnp.import_array()


# The layouts that the Arrow C data interface fixes.
cdef struct CSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    CSchema** children
    CSchema* dictionary
    void (*release)(CSchema*) noexcept
    void* private_data


cdef struct CArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    CArray** children
    CArray* dictionary
    void (*release)(CArray*) noexcept
    void* private_data


cdef struct CStream:
    int (*get_schema)(CStream*, CSchema*) noexcept nogil
    int (*get_next)(CStream*, CArray*) noexcept nogil
    const char* (*get_last_error)(CStream*) noexcept
    void (*release)(CStream*) noexcept
    void* private_data


cdef class SchemaOwner:
    cdef CSchema schema

    def __dealloc__(self):
        if self.schema.release != NULL:
            self.schema.release(&self.schema)


cdef class ArrayOwner:
    cdef CArray array

    def __dealloc__(self):
        if self.array.release != NULL:
            self.array.release(&self.array)


cdef class Array:
    """One array, child or dictionary. Its memory lives as long as it or any of its buffers does."""

    cdef object owner
    cdef const CArray* array
    cdef readonly str format, name
    cdef readonly str extension, extension_metadata  # empty unless the type is an extension
    cdef readonly int64_t length, offset, null_count, n_buffers
    cdef readonly list children
    cdef readonly Array dictionary

    def buffer(self, int64_t index, dtype, int64_t count):
        """The first `count` items of a buffer. The interface gives no sizes: they follow from the format."""
        if not 0 <= index < self.n_buffers or count < 0:
            raise ValueError("The Arrow array is malformed: a buffer is missing or has a negative size.")
        if count == 0:
            return np.empty(0, dtype)
        if self.array.buffers[index] == NULL:
            raise ValueError("The Arrow array is malformed: a buffer is missing.")
        cdef cnp.npy_intp size = int(count) * np.dtype(dtype).itemsize
        cdef cnp.ndarray view = cnp.PyArray_SimpleNewFromData(
            1, &size, cnp.NPY_UINT8, <void*>self.array.buffers[index]
        )
        cnp.set_array_base(view, self)
        view.flags.writeable = False
        return view.view(dtype)

    @property
    def addresses(self):
        return tuple([<size_t>self.array.buffers[index] for index in range(self.n_buffers)])

    @property
    def may_have_nulls(self):
        return self.null_count != 0 and self.n_buffers > 0 and self.array.buffers[0] != NULL


cdef int32_t read_size(const char** cursor) except -1:
    cdef int32_t size
    memcpy(&size, cursor[0], sizeof(size))
    cursor[0] += sizeof(size)
    if size < 0:
        raise ValueError("The Arrow array is malformed: its metadata has a negative size.")
    return size


cdef str read_text(const char** cursor):
    cdef int32_t size = read_size(cursor)
    cursor[0] += size
    return (cursor[0] - size)[:size].decode(errors="replace")


cdef dict read_metadata(const char* cursor):
    """The number of pairs comes first, then each key and each value after its size."""
    cdef dict metadata = {}
    for _ in range(read_size(&cursor)):
        key = read_text(&cursor)
        metadata[key] = read_text(&cursor)
    return metadata


cdef Array wrap(const CSchema* schema, const CArray* array, owner):
    if (array.length < 0 or array.offset < 0 or array.n_children != schema.n_children
            or (array.dictionary == NULL) != (schema.dictionary == NULL)):
        raise ValueError("The Arrow array is malformed: it does not match its schema.")
    cdef Array wrapped = Array()
    wrapped.owner, wrapped.array = owner, array
    wrapped.format = schema.format.decode()
    wrapped.name = "" if schema.name == NULL else schema.name.decode()
    metadata = {} if schema.metadata == NULL else read_metadata(schema.metadata)
    wrapped.extension = metadata.get("ARROW:extension:name", "")
    wrapped.extension_metadata = metadata.get("ARROW:extension:metadata", "")
    wrapped.length, wrapped.offset = array.length, array.offset
    wrapped.null_count, wrapped.n_buffers = array.null_count, array.n_buffers
    wrapped.children = [wrap(schema.children[i], array.children[i], owner) for i in range(array.n_children)]
    if array.dictionary != NULL:
        wrapped.dictionary = wrap(schema.dictionary, array.dictionary, owner)
    return wrapped


def import_array(schema_capsule, array_capsule):
    cdef CSchema* schema = <CSchema*>PyCapsule_GetPointer(schema_capsule, "arrow_schema")
    cdef CArray* array = <CArray*>PyCapsule_GetPointer(array_capsule, "arrow_array")
    if schema.release == NULL or array.release == NULL:
        raise ValueError("The Arrow array was already consumed.")
    return wrap(schema, array, array_capsule)


cdef int check(CStream* stream, int status) except -1:
    cdef const char* message
    if status:
        message = stream.get_last_error(stream)
        reason = f"error {status}" if message == NULL else message.decode(errors="replace")
        raise ValueError(f"The Arrow stream failed: {reason}")
    return 0


def import_stream(capsule):
    """Yields the arrays of a stream as they are produced."""
    cdef CStream* stream = <CStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    cdef SchemaOwner schema = SchemaOwner()
    cdef ArrayOwner owner
    cdef int status
    if stream.release == NULL:
        raise ValueError("The Arrow stream was already consumed.")
    with nogil:
        status = stream.get_schema(stream, &schema.schema)
    check(stream, status)
    while True:
        owner = ArrayOwner()
        with nogil:  # the producer's own threads may need the GIL
            status = stream.get_next(stream, &owner.array)
        check(stream, status)
        if owner.array.release == NULL:
            return
        yield wrap(&schema.schema, &owner.array, owner)
