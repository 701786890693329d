// match MODEL PROBES GALLERY
//
// PROBES and GALLERY are binary PPM images or folders of them. For a model that takes features,
// they are .npy files from `lssl-edge extract`. Prints each probe's match and its best ten.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <set>

#include "matcher.hpp"

namespace fs = std::filesystem;

struct Sample {
  std::string name;
  Vector vector;
};

template <typename T>
std::vector<T> read_values(std::istream& file, const fs::path& path, size_t count) {
  const bool fits = count <= fs::file_size(path);
  std::vector<T> values(fits ? count : 0);
  if (!fits || !file.read(reinterpret_cast<char*>(values.data()), count * sizeof(T)))
    throw std::runtime_error(path.string() + ": is truncated. Copy it again.");
  return values;
}

int ppm_number(std::istream& file) {
  for (std::string comment; (file >> std::ws).peek() == '#';) std::getline(file, comment);
  int number = 0;
  file >> number;
  return number;
}

// Replace this with your own camera's bytes: rows from the top, RGB, no padding, any size.
Vector embed_ppm(Matcher& matcher, Side side, const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  const bool is_ppm = file.get() == 'P' && file.get() == '6';
  const int64_t width = ppm_number(file), height = ppm_number(file);
  if (!is_ppm || width <= 0 || height <= 0 || ppm_number(file) != 255)
    throw std::runtime_error(path.string() + ": is not an 8-bit binary PPM image. Convert it.");
  auto rgb = read_values<uint8_t>(file.ignore(), path, size_t{3} * height * width);
  return matcher.embed(side, rgb, {1, height, width, 3});
}

std::vector<Sample> embed_images(Matcher& matcher, Side side, const fs::path& path) {
  if (!fs::is_directory(path)) return {{path.string(), embed_ppm(matcher, side, path)}};
  std::set<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(path))
    if (file.extension() == ".ppm" || file.extension() == ".PPM") files.insert(file);
  if (files.empty()) throw std::runtime_error(path.string() + ": holds no .ppm images.");
  std::vector<Sample> samples;
  for (const auto& file : files) samples.push_back({file.string(), embed_ppm(matcher, side, file)});
  return samples;
}

std::vector<Sample> embed_npy(Matcher& matcher, Side side, const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string header;
  std::getline(file.ignore(10), header);
  const char* format = "{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d)";
  int rows = 0, width = 0;
  if (std::sscanf(header.c_str(), format, &rows, &width) != 2 || rows <= 0)
    throw std::runtime_error(path.string() + ": this model takes features from `lssl-edge " +
                             "extract`. For images, export it with --input pixels.");
  std::vector<Sample> samples;
  for (int row = 0; row < rows; ++row) {
    auto features = read_values<float>(file, path, width);
    const auto name = path.string() + ":" + std::to_string(row);
    samples.push_back({name, matcher.embed(side, features, {1, width})});
  }
  return samples;
}

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: match MODEL PROBES GALLERY");
  Matcher matcher(argv[1]);
  const auto embed = matcher.takes_pixels() ? embed_images : embed_npy;
  const auto gallery = embed(matcher, Side::gallery, argv[3]);

  for (const auto& probe : embed(matcher, Side::probe, argv[2])) {
    std::vector<std::pair<float, std::string>> ranking;
    for (const auto& [name, vector] : gallery)
      ranking.emplace_back(evidence(probe.vector, vector), name);
    std::sort(ranking.rbegin(), ranking.rend());
    ranking.resize(std::min<size_t>(ranking.size(), 10));
    const bool known = ranking[0].first >= threshold(gallery.size());
    std::cout << probe.name << '\t' << (known ? ranking[0].second : "unknown") << '\n';
    for (const auto& [value, name] : ranking) std::cout << '\t' << value << '\t' << name << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
