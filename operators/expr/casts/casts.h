/* The kernels of CAST. Each converts the call's one argument to the type of its result. They take
 * the types from the vectors, since the elements of a nested value have no expression. */
#pragma once
#include "operators/expr/function.h"

/* Each gives the kernel for a pair of types, or NULL if there is no such cast. */
Kernel *cast_kernel(const Type *from, const Type *to);
Kernel *cast_kernel_to_number(const Type *from, const Type *to);
Kernel *cast_kernel_to_string(const Type *from, const Type *to);
Kernel *cast_kernel_to_point(const Type *from, const Type *to);
Kernel *cast_kernel_to_nested(const Type *from, const Type *to);

/* For where the values need no change. */
void cast_unchanged(Call *call);
/* Fail a row whose text cannot be read, or whose value does not fit. */
void cast_fail_malformed(Call *call, size_t row);
void cast_fail_range(Call *call, size_t row);

/* type_name.c */
MUST_CHECK bool bind_typeof(Binding *binding);
