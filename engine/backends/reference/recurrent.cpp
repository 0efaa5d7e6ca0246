#include <algorithm>
#include <cmath>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {

namespace {

/// A position's index, whose channel does not count.
using Position = Shape;
using Values = std::vector<double>;

/// Each sequence's positions, in the order in which the scan takes them.
std::vector<std::vector<Position>> sequences_of(const ops::LstmScan& scan, const Shape& shape) {
    Shape starts = shape;
    starts[1] = starts[scan.axis] = 1;
    std::vector<std::vector<Position>> sequences(element_count(starts));
    for (std::size_t number = 0; number < sequences.size(); ++number) {
        for (Position at = index_at(number, starts); at[scan.axis] < shape[scan.axis];
             ++at[scan.axis]) {
            sequences[number].push_back(at);
        }
        if (scan.reverse) {
            std::ranges::reverse(sequences[number]);
        }
    }
    return sequences;
}

Values read(const Tensor& tensor, Position at) {
    Values channels;
    for (at[1] = 0; at[1] < tensor.shape()[1]; ++at[1]) {
        channels.push_back(tensor.floats()[place_of(at, tensor.shape())]);
    }
    return channels;
}

void write(Tensor& tensor, Position at, const Values& channels) {
    for (at[1] = 0; at[1] < tensor.shape()[1]; ++at[1]) {
        tensor.floats()[place_of(at, tensor.shape())] = static_cast<float>(channels[at[1]]);
    }
}

}  // namespace

void compute(const ops::LstmScan& op, Call& call) {
    const std::size_t size = call.in[1].shape()[1];
    for (const auto& sequence : sequences_of(op, call.in[0].shape())) {
        Values hidden(size);
        Values cell(size);
        for (const Position& at : sequence) {
            Values gates = read(call.in[0], at);
            for (std::size_t row = 0; row < gates.size(); ++row) {
                for (std::size_t k = 0; k < size; ++k) {
                    gates[row] += call.input(1)[row * size + k] * hidden[k];
                }
                gates[row] =
                    row >= 2 * size && row < 3 * size ? std::tanh(gates[row]) : sigmoid(gates[row]);
            }
            for (std::size_t k = 0; k < size; ++k) {
                cell[k] = gates[size + k] * cell[k] + gates[k] * gates[2 * size + k];
                hidden[k] = gates[3 * size + k] * std::tanh(cell[k]);
            }
            write(call.out[0], at, hidden);
            write(call.out[1], at, gates);
            write(call.out[2], at, cell);
        }
    }
}

void compute(const ops::LstmScanGrad& op, Call& call) {
    const std::size_t size = call.in[3].shape()[1];
    for (const auto& sequence : sequences_of(op.scan, call.in[0].shape())) {
        Values dcell(size);
        Values ddrive(4 * size);
        for (std::size_t time = sequence.size(); time-- > 0;) {
            Values dhidden = read(call.in[0], sequence[time]);
            for (std::size_t row = 0; row < ddrive.size(); ++row) {
                for (std::size_t k = 0; k < size; ++k) {
                    dhidden[k] += call.input(3)[row * size + k] * ddrive[row];
                }
            }
            const Values gates = read(call.in[1], sequence[time]);
            const Values cell = read(call.in[2], sequence[time]);
            const Values before = time > 0 ? read(call.in[2], sequence[time - 1]) : Values(size);
            Values hidden(size);
            for (std::size_t k = 0; k < size; ++k) {
                const double i = gates[k];
                const double f = gates[size + k];
                const double g = gates[2 * size + k];
                const double o = gates[3 * size + k];
                const double squashed = std::tanh(cell[k]);
                dcell[k] += dhidden[k] * o * (1 - squashed * squashed);
                ddrive[k] = dcell[k] * g * i * (1 - i);
                ddrive[size + k] = dcell[k] * before[k] * f * (1 - f);
                ddrive[2 * size + k] = dcell[k] * i * (1 - g * g);
                ddrive[3 * size + k] = dhidden[k] * squashed * o * (1 - o);
                dcell[k] *= f;
                hidden[k] = o * squashed;
            }
            write(call.out[0], sequence[time], ddrive);
            if (time + 1 < sequence.size()) {
                write(call.out[1], sequence[time + 1], hidden);
            }
        }
    }
}

}  // namespace tidemark::reference
