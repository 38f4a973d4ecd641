// Builds and times hnswlib (M=16, efConstruction=200) on one thread. driver.go gives the protocol.
//   hnswlib build INDEX BASE.fbin
//   hnswlib search INDEX QUERIES.fbin
#include <hnswlib/hnswlib.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

using Index = hnswlib::HierarchicalNSW<float>;
using Clock = std::chrono::steady_clock;

// Matrix holds unit vectors, whose inner product is their cosine.
struct Matrix {
  uint32_t rows = 0, width = 0;
  std::vector<float> cells;
  explicit Matrix(const char *path) {
    std::ifstream in(path, std::ios::binary);
    in.exceptions(std::ios::failbit);
    in.read(reinterpret_cast<char *>(&rows), 4).read(reinterpret_cast<char *>(&width), 4);
    cells.resize(size_t{rows} * width);
    in.read(reinterpret_cast<char *>(cells.data()), cells.size() * sizeof(float));
    for (float *row = cells.data(); row != cells.data() + cells.size(); row += width) {
      const float length = std::sqrt(std::inner_product(row, row + width, row, 0.0f));
      for (uint32_t d = 0; d < width; d++) row[d] /= length;
    }
  }
  const float *operator[](size_t row) const { return &cells[row * width]; }
};

void build(const char *path, const Matrix &base) {
  hnswlib::InnerProductSpace space(base.width);
  Index index(&space, base.rows, 16, 200);
  for (uint32_t row = 0; row < base.rows; row++) index.addPoint(base[row], row);
  index.saveIndex(path);
}

void search(const char *path, const Matrix &queries) {
  hnswlib::InnerProductSpace space(queries.width);
  Index index(&space, std::string(path));
  long ef, k, count, limit;
  while (std::scanf("%ld %ld %ld %ld", &ef, &k, &count, &limit) == 4) {
    index.setEf(ef);
    std::string out;
    for (long q = 0, spent = 0; q < count && spent < limit; q++) {
      const auto start = Clock::now();
      auto hits = index.searchKnn(queries[q], k);
      const long nanos = std::chrono::nanoseconds(Clock::now() - start).count();
      spent += nanos;
      out += std::to_string(nanos);
      for (; !hits.empty(); hits.pop()) out += ' ' + std::to_string(hits.top().second);
      out += '\n';
    }
    std::puts(out.c_str());
    std::fflush(stdout);
  }
}

int main(int argc, char **argv) {
  if (argc != 4) return std::fputs("usage: hnswlib build|search INDEX VECTORS.fbin\n", stderr), 2;
  (std::string(argv[1]) == "build" ? build : search)(argv[2], Matrix(argv[3]));
}
