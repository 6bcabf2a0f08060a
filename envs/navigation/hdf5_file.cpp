#include "navigation/hdf5_file.h"

#include <hdf5.h>

#include <array>
#include <mutex>
#include <vector>

#include "troupe/error.h"

namespace troupe::navigation {
namespace {

/// Not every build of the library is safe for threads, and each thread would print its errors.
std::unique_lock<std::mutex> enter_library() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

template <class Status>
Status checked(Status status) {
  if (status >= 0) return status;
  std::string cause = "HDF5 gives no reason";
  const auto note_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_innermost, &cause);
  throw Error(cause);
}

struct Handle {
  explicit Handle(hid_t opened) : id(checked(opened)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id); }

  hid_t id;
};

hid_t native_type(DType dtype) {
  return dtype == DType::u8    ? H5T_NATIVE_UINT8
         : dtype == DType::i32 ? H5T_NATIVE_INT32
                               : H5T_NATIVE_FLOAT;
}

void require_known_filters(const Handle& dataset) {
  const Handle properties(H5Dget_create_plist(dataset.id));
  for (int i = 0; i < checked(H5Pget_nfilters(properties.id)); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter = checked(H5Pget_filter2(properties.id, i, nullptr, nullptr, nullptr,
                                                       name.size(), name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    throw Error(std::string("this HDF5 lacks its filter ") + name.data() +
                "; save it with gzip, or with no compression");
  }
}

class OpenFile final : public Hdf5File {
 public:
  OpenFile(const char* path, bool to_write) {
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_file_locking(access.id, false, true));  // many shared file systems cannot
    file_ =
        std::make_unique<Handle>(to_write ? H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, access.id)
                                          : H5Fopen(path, H5F_ACC_RDONLY, access.id));
  }
  ~OpenFile() override {
    const auto lock = enter_library();
    file_.reset();
  }

  std::optional<Shape> shape_of(const char* name) const override {
    const auto lock = enter_library();
    if (checked(H5Lexists(file_->id, name, H5P_DEFAULT)) == 0) return std::nullopt;
    const Handle space(H5Dget_space(open(name).id));
    std::vector<hsize_t> sizes(checked(H5Sget_simple_extent_ndims(space.id)));
    checked(H5Sget_simple_extent_dims(space.id, sizes.data(), nullptr));
    return Shape(sizes.begin(), sizes.end());
  }

  void read(const char* name, std::int64_t first_row, const Shape& shape,
            float* to) const override {
    const auto lock = enter_library();
    const Handle dataset = open(name), block(H5Dget_space(dataset.id));
    require_known_filters(dataset);
    const std::vector<hsize_t> sizes(shape.begin(), shape.end());
    std::vector<hsize_t> start(sizes.size());
    start[0] = first_row;
    checked(H5Sselect_hyperslab(block.id, H5S_SELECT_SET, start.data(), nullptr, sizes.data(),
                                nullptr));
    checked(H5Dread(dataset.id, H5T_NATIVE_FLOAT, space_of(sizes).id, block.id, H5P_DEFAULT, to));
  }

  void write(const char* name, const TensorType& type, const void* from) override {
    const auto lock = enter_library();
    const Handle space = space_of({type.shape.begin(), type.shape.end()});
    const Handle dataset(H5Dcreate2(file_->id, name, native_type(type.dtype), space.id, H5P_DEFAULT,
                                    H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Dwrite(dataset.id, native_type(type.dtype), H5S_ALL, H5S_ALL, H5P_DEFAULT, from));
    checked(H5Fflush(file_->id, H5F_SCOPE_LOCAL));
  }

 private:
  Handle open(const char* name) const { return Handle(H5Dopen2(file_->id, name, H5P_DEFAULT)); }
  static Handle space_of(const std::vector<hsize_t>& sizes) {
    return Handle(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
  }

  std::unique_ptr<Handle> file_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void troupe_open_hdf5(const char* path, bool to_write,
                                                                std::unique_ptr<Hdf5File>* file) {
  file->reset();
  const auto lock = enter_library();
  *file = std::make_unique<OpenFile>(path, to_write);
}

}  // namespace troupe::navigation
