int entry(int value);

static int local(void) { return entry(-1); }

int main(void) { return local(); }
