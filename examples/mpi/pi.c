/* Estimate pi by the midpoint rule, with the intervals shared out among the ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    long intervals = argc > 1 ? atol(argv[1]) : 1000000;
    double part = 0, pi;
    for (long i = rank; i < intervals; i += ranks) {
        double x = (i + 0.5) / intervals;
        part += 4 / (1 + x * x) / intervals;
    }
    MPI_Reduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%d ranks make pi %.9f\n", ranks, pi);

    MPI_Finalize();
    return 0;
}
