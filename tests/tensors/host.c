/* Tensors in host memory, and descriptions that are refused. */
#include "support/support.h"
#include "support/util.h"

static fwy_engine *engine;
static fwy_buffer *buffer;
static char letters[] = "..abcdefghijkl";

static fwy_tensor matrix(const int64_t *shape, const int64_t *strides)
{
    return (fwy_tensor){letters, FWY_DEVICE_HOST, 0, 2, FWY_ELEMENT_UINT, 16, 1, shape, strides, 2};
}

static fwy_status import(fwy_tensor tensor)
{
    return fwy_tensor_import(engine, &tensor, NULL, buffer, NULL);
}

static void contiguous_tensors_are_their_bytes(void **state)
{
    (void)state;
    assert_ok(import(matrix((int64_t[]){2, 3}, NULL)));
    assert_buffer_equal(buffer, "abcdefghijkl", 12);
    assert_ok(import(matrix((int64_t[]){2, 2}, (int64_t[]){2, 1})));
    assert_buffer_equal(buffer, "abcdefgh", 8);
    assert_ok(import(matrix((int64_t[]){1, 3}, (int64_t[]){99, 1})));
    assert_buffer_equal(buffer, "abcdef", 6);
    assert_ok(import(matrix((int64_t[]){0, 3}, (int64_t[]){1, 7})));
    assert_int_equal(fwy_buffer_size(buffer), 0);
}

static void other_tensors_are_refused(void **state)
{
    (void)state;
    const int64_t shape[] = {2, 3};
    assert_fails(import(matrix(shape, (int64_t[]){1, 2})), FWY_BAD_ARGUMENT, "strided");
    assert_fails(import(matrix((int64_t[]){-2, -3}, NULL)), FWY_BAD_ARGUMENT, "negative");
    assert_fails(import(matrix((int64_t[]){INT64_MAX / 2, 2}, NULL)), FWY_BAD_ARGUMENT, "large");
    fwy_tensor odd = matrix(shape, NULL);
    odd.device_type = 8;
    assert_fails(import(odd), FWY_BAD_ARGUMENT, "DLPack device (8, 0)");
    odd.device_type = FWY_DEVICE_ROCM;
    assert_fails(import(odd), FWY_NO_BACKEND, "no rocm.so");
    odd.element_bits = 4;
    assert_fails(import(odd), FWY_BAD_ARGUMENT, "whole bytes");
    assert_status(fwy_tensor_import(engine, NULL, NULL, buffer, NULL), FWY_BAD_ARGUMENT);
}

static void an_export_fills_the_start_of_a_tensor(void **state)
{
    (void)state;
    char memory[] = "------";
    const int64_t shape[] = {1, 2};
    fwy_tensor target = matrix(shape, NULL);
    target.data = memory;
    assert_status(fwy_tensor_export(engine, fwy_from_memory("vwxyz", 5), &target, NULL, NULL),
                  FWY_OUTPUT_FULL);
    assert_ok(fwy_tensor_export(engine, fwy_from_memory("xyz", 3), &target, NULL, NULL));
    assert_string_equal(memory, "--xyz-");
}

static void a_new_tensor_has_the_shape_asked_for(void **state)
{
    (void)state;
    const int64_t shape[] = {2, 3};
    const fwy_tensor like = matrix(shape, NULL);
    fwy_managed_tensor *made;
    assert_fails(fwy_tensor_export_new(engine, fwy_from_memory(letters, 11), &like, &made, NULL),
                 FWY_BAD_ARGUMENT, "11 bytes");
    assert_null(made);
    assert_ok(fwy_tensor_export_new(engine, fwy_from_memory(letters, 12), &like, &made, NULL));
    assert_memory_equal(made->tensor.shape, shape, sizeof shape);
    assert_memory_equal(made->tensor.strides, ((int64_t[]){3, 1}), sizeof shape);
    assert_ok(import(made->tensor));
    made->deleter(made);
    assert_buffer_equal(buffer, letters, 12);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    assert_ok(fwy_buffer_open_resident(engine, &buffer));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contiguous_tensors_are_their_bytes),
        cmocka_unit_test(other_tensors_are_refused),
        cmocka_unit_test(an_export_fills_the_start_of_a_tensor),
        cmocka_unit_test(a_new_tensor_has_the_shape_asked_for),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_buffer_close(buffer);
    fwy_engine_close(engine);
    return test_finish(failures);
}
