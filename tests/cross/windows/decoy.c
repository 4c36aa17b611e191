// A DLL that stands where a driver might be looked for.
int decoy(void)
{
    return 0;
}
