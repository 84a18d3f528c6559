#include "layer.h"

#include <sys/mman.h>

#include "stand-in/fault.h"

gpu_rig shared_rig;

bool has_stand_in(void)
{
    const gpu_device *const used = shared_rig.shared->device;
    return used->traits.is_cuda && strcmp(used->info.device, STAND_IN_DEVICE) == 0;
}

void check_job(const gpu_rig *subject, fwy_job_status status, fwy_job_status expected,
               const char *file, int line)
{
    if (status == expected)
        return;
    print_error("status %d, expected %d: %s\n", status, expected,
                subject->watch.result.reason.message);
    _fail(file, line);
}

fwy_memory memory_open(uint64_t size, uint64_t flags)
{
    static uint64_t last_identity;
    size = round_up(size + 1, 4 * KIB);
    uint8_t *const data =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(data != MAP_FAILED);
    last_identity++;
    for (uint64_t offset = 0; offset < size; offset += sizeof offset)
        store_u64(data + offset, (offset ^ last_identity << 40) * UINT64_C(0x9e3779b97f4a7c15));
    if (!(flags & FWY_MEMORY_WRITABLE))
        assert_int_equal(mprotect(data, size, PROT_READ), 0);
    return (fwy_memory){.data = data, .size = size, .identity = last_identity, .flags = flags};
}

void memory_close(const gpu_rig *user, const fwy_memory *memory)
{
    user->retain->forget(user->backend, memory->identity);
    munmap(memory->data, memory->size);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const fwy_job_status status = rig_start(&shared_rig, 0);
    if (status == FWY_JOB_DECLINED && !test_backend_is_required(test_backend()))
        test_skip("%s", shared_rig.watch.result.reason.message);
    assert_job_ok(&shared_rig, status);
    int failures =
        run_transfer_tests() + run_memory_tests() + run_tuning_tests() + run_concurrency_tests();
    if (!has_stand_in())
        failures += run_kernel_tests();
    rig_stop(&shared_rig);
    return test_finish(failures);
}
