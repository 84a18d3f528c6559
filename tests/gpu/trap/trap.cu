KERNEL(32) trap()
{
    __trap();
}
