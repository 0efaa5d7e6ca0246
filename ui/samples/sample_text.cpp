#include "ui/samples/sample_text.h"

#include <QStringList>
#include <algorithm>

#include "ui/theme/text.h"

namespace tidemark::ui {

QString describe_values(const Tensor& values, const std::vector<Column>& columns) {
    constexpr qsizetype max_values = 24;
    QStringList parts;
    std::span<const float> rest = values.floats();
    for (std::size_t place = 0; !rest.empty() && parts.size() < max_values; ++place) {
        const Column column = place < columns.size() ? columns[place] : Column{};
        const std::span own =
            rest.first(std::clamp<std::size_t>(column.categories.size(), 1, rest.size()));
        const auto set = std::ranges::find(own, 1.0f);
        const QString category =
            set == own.end() ? "?" : class_name(column.categories, set - own.begin());
        parts << (qt(column.name) + " " +
                  (column.categories.empty() ? QString::number(own.front(), 'g', 4) : category))
                     .trimmed();
        rest = rest.subspan(own.size());
    }
    return parts.join(", ") + (rest.empty() ? "" : ", …");
}

QString class_name(const std::vector<std::string>& classes, std::int64_t number) {
    return number >= 0 && number < std::ssize(classes) ? qt(classes[number])
                                                       : QString::number(number);
}

QString describe_input(const Dataset& data, const Tensor& input) {
    if (!data.is_text()) {
        return describe_values(input, data.spec().description.columns);
    }
    const TokenIds ids(input.floats().begin(), input.floats().end());
    return qt(data.tokenizer().decode(ids)).replace('\n', "↵").simplified();
}

QString describe_target(const Dataset& data, const Tensor& target) {
    const std::vector<std::string>& classes = data.spec().description.classes;
    if (target.floats().size() == 1 && !classes.empty()) {
        return class_name(classes, static_cast<std::int64_t>(target.floats().front()));
    }
    return target.shape().size() < 2 && !data.targets_next() ? describe_values(target) : QString();
}

QString describe_field(const Dataset& field, Split split, std::int64_t index) {
    const bool is_target = field.settings().is_target_alone();
    if ((is_target ? field.target_shape() : field.input_shape()).size() > 1) {
        return qt(field.name(split, index));
    }
    const Sample sample = field.sample(split, index);
    return is_target ? describe_target(field, sample.target) : describe_input(field, sample.input);
}

}  // namespace tidemark::ui
