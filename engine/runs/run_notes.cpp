#include "engine/runs/run_notes.h"

#include "engine/runs/run_folder.h"
#include "engine/support/json.h"

namespace tidemark {

RunNotes read_run_notes(const std::filesystem::path& folder) {
    const std::filesystem::path file = RunFolder::notes_in(folder);
    if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
        return {};
    }
    return within(file.string(), [&] {
        return read_json(read_file(file, mebibyte), [](const Json& json) {
            return RunNotes{json.value("note", ""), json.value("tags", std::vector<std::string>{})};
        });
    });
}

void write_run_notes(const std::filesystem::path& folder, const RunNotes& notes) {
    write_file_atomically(RunFolder::notes_in(folder),
                          one_line({{"note", notes.note}, {"tags", Json(notes.tags)}}) + "\n");
}

}  // namespace tidemark
