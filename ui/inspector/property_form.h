#pragma once

#include <QWidget>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/property.h"

class QFormLayout;
class QLabel;
class QLineEdit;

namespace tidemark {
class Dataset;
}

namespace tidemark::ui {

/// An editor for each of some declared properties. Only valid values leave it: anything else stays
/// in its field, with the reason below.
class PropertyForm : public QWidget {
    Q_OBJECT

public:
    explicit PropertyForm(PropertySpecs specs);

    /// A property on which they differ shows as mixed. One that is left out and would have no
    /// effect is hidden.
    void display(const std::vector<const Properties*>& all);
    /// Hides what does not apply to these samples, and offers their columns. They may be null.
    void adapt_to(const std::vector<const Properties*>& all, const Dataset* samples);
    /// The label and the reason of a field whose text is refused; empty if there is none.
    QString refusal() const;

signals:
    /// An empty value means that the property is to be left out.
    void edited(const std::string& name, const std::optional<tidemark::PropertyValue>& value);

private:
    struct Row {
        const PropertySpec* spec;
        QWidget* editor;
        /// Null for the first section, and for an editor that refuses nothing.
        QLabel* heading;
        QLabel* fault;
    };

    void add_editor(const PropertySpec& spec, QLabel* heading);
    void offer(QLineEdit& field, const QStringList& values);
    QWidget* make_check_box(const PropertySpec& spec);
    QWidget* make_combo_box(const PropertySpec& spec);
    QWidget* make_line_edit(const PropertySpec& spec, QLabel* fault);

    PropertySpecs specs_;
    std::vector<Row> rows_;
    /// Each shows one property's value in its editor.
    std::vector<std::pair<std::string_view, std::function<void(const Properties&, bool mixed)>>>
        displays_;
};

/// A form whose labels are as wide as those of every other form, so that stacked forms line up.
QFormLayout* make_form_layout(QWidget* owner);
void add_row(QFormLayout& form, std::string_view key, QWidget* editor, const QString& help);

void set_property(Properties& properties, const std::string& name,
                  const std::optional<PropertyValue>& value);

}  // namespace tidemark::ui
