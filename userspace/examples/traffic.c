/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* traffic [SYSFS_ROOT]: prints what each port sends in a fifth of a second, or why that is unknown. */
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include <ibpma/ibpma.h>

static void print_port(const struct ibpma_rates* rates, const struct ibpma_port* port) {
    const char* what;
    const char* message;
    uint64_t bytes;

    printf("%s  ", ibpma_port_text(port, IBPMA_TEXT_NAME));
    if (ibpma_rates_traffic(rates, port, IBPMA_TX_BYTES, &bytes))
        printf("sent %" PRIu64 " bytes\n", bytes);
    else
        printf("unknown: %s\n", ibpma_rates_why_not(rates, port, "tx_bytes"));
    for (size_t index = 0; ibpma_port_problem(port, index, &what, &message); index++)
        printf("    %s: %s\n", what, message);
}

static int measure(struct ibpma_reader* reader) {
    const struct timespec work = {0, 200000000};
    const struct ibpma_port* port;

    struct ibpma_snapshot* before = ibpma_reader_snapshot(reader);
    nanosleep(&work, NULL);
    struct ibpma_snapshot* after = ibpma_reader_snapshot(reader);
    struct ibpma_rates* rates = ibpma_rates_new(before, after);
    const int status = rates ? 0 : -1;

    for (size_t index = 0; rates && (port = ibpma_snapshot_port(after, index)); index++)
        print_port(rates, port);
    ibpma_rates_free(rates);
    ibpma_snapshot_free(after);
    ibpma_snapshot_free(before);
    return status;
}

int main(int argc, char** argv) {
    struct ibpma_options* options = ibpma_options_new();
    struct ibpma_reader* reader = NULL;

    if (ibpma_options_set_sysfs_root(options, argc > 1 ? argv[1] : "") == 0)
        reader = ibpma_reader_new(options);
    const bool failed = !reader || measure(reader) != 0;
    if (failed)
        fprintf(stderr, "%s\n", ibpma_last_error());
    ibpma_reader_free(reader);
    ibpma_options_free(options);
    return failed ? 1 : 0;
}
