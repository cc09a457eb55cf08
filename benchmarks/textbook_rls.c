// Textbook RLS as an embedded engineer would write it: floats, symmetric P, and one division.
// It is the peer of bench_pico.py, and no part of the product.

// `memory` holds the regressor, the force, then theta and P.
int update(float *memory)
{
    const float forgetting = 0.98f;
    const float *x = memory;
    float error = memory[TERMS];
    float *theta = memory + TERMS + 1;
    float (*P)[TERMS] = (void *)(theta + TERMS);
    float Px[TERMS], denominator = forgetting;

    for (int i = 0; i < TERMS; i++) {
        float sum = P[i][0] * x[0];
        for (int j = 1; j < TERMS; j++)
            sum += P[i][j] * x[j];
        Px[i] = sum;
        denominator += x[i] * sum;
        error -= theta[i] * x[i];
    }
    const float inverse = 1.0f / denominator;
    for (int i = 0; i < TERMS; i++) {
        const float gain = Px[i] * inverse;
        theta[i] += gain * error;
        for (int j = i; j < TERMS; j++)
            P[i][j] = P[j][i] = (P[i][j] - gain * Px[j]) * (1.0f / forgetting);
    }
    return 0;
}
