KERNEL(256) invert(SPAN(const u8, in), SPAN(u8, out), u64 length)
{
    OPEN_SPAN(in);
    OPEN_SPAN(out);
    const u64 stride = (u64)group_count() * 256;
    for (u64 index = (u64)group_id() * 256 + local_id(); index < length; index += stride)
        out[index] = (u8)~in[index];
}
