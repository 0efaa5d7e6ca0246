#include "ui/inspector/property_form.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>

#include "engine/model/property_text.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

PropertyForm::PropertyForm(PropertySpecs specs) : specs_(std::move(specs)) {
    QFormLayout& form = *make_form_layout(this);
    for (const PropertySpec& spec : specs_) {
        if (spec.kind == PropertyKind::choice && spec.choices.size() < 2) {
            continue;
        }
        QLabel* fault = nullptr;
        QWidget* editor = nullptr;
        if (spec.kind == PropertyKind::flag && spec.absent.empty()) {
            editor = make_check_box(spec);
        } else if (spec.kind == PropertyKind::choice || spec.kind == PropertyKind::flag) {
            editor = make_combo_box(spec);
        } else {
            fault = make_label(Tone::error);
            editor = make_line_edit(spec, fault);
        }
        add_row(form, qt(spec.name), editor, qt(spec.help));
        if (fault != nullptr) {
            form.addRow(fault);
            form.setRowVisible(fault, false);
        }
    }
}

void PropertyForm::display(const std::vector<const Properties*>& all) {
    for (const auto& [name, display_one] : displays_) {
        const PropertyValue* first = PropertyView(specs_, *all.front()).find(name);
        const auto differs = [&, key = name](const Properties* stated) {
            const PropertyValue* value = PropertyView(specs_, *stated).find(key);
            return value == nullptr || first == nullptr ? value != first : *value != *first;
        };
        display_one(*all.front(), std::ranges::any_of(all, differs));
    }
}

QWidget* PropertyForm::make_check_box(const PropertySpec& spec) {
    auto* box = new QCheckBox;
    connect(box, &QCheckBox::clicked, this,
            [this, &spec](bool on) { Q_EMIT edited(std::string(spec.name), on); });
    displays_.emplace_back(spec.name, [this, &spec, box](const Properties& stated, bool mixed) {
        box->setChecked(!mixed && PropertyView(specs_, stated)[spec.name] == true);
        box->setText(mixed ? tr("mixed") : QString());
    });
    return box;
}

QWidget* PropertyForm::make_combo_box(const PropertySpec& spec) {
    auto* box = new QComboBox;
    // Its longest choice must not widen the inspector.
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box->setMinimumContentsLength(6);
    if (!spec.absent.empty()) {
        box->addItem(qt(spec.absent));
    }
    for (const std::string_view choice : spec.choices) {
        box->addItem(qt(choice));
    }
    const bool is_flag = spec.kind == PropertyKind::flag;
    if (is_flag) {
        box->addItems({qt(to_text(true)), qt(to_text(false))});
    }
    connect(box, &QComboBox::textActivated, this, [=, this, &spec](const QString& text) {
        const PropertyValue value =
            is_flag ? PropertyValue(text == qt(to_text(true))) : text.toStdString();
        Q_EMIT edited(std::string(spec.name),
                      text == qt(spec.absent) ? std::nullopt : std::optional(value));
    });
    box->setPlaceholderText(tr("mixed"));
    displays_.emplace_back(spec.name, [this, &spec, box](const Properties& stated, bool mixed) {
        const QString text = qt(shown_text({specs_, stated}, spec));
        box->setCurrentIndex(mixed ? -1 : box->findText(text));
    });
    return box;
}

QWidget* PropertyForm::make_line_edit(const PropertySpec& spec, QLabel* fault) {
    auto* field = new QLineEdit;

    const auto show_fault = [this, fault](const QString& text) {
        fault->setText(text);
        qobject_cast<QFormLayout*>(layout())->setRowVisible(fault, !text.isEmpty());
    };
    connect(field, &QLineEdit::editingFinished, this, [this, &spec, field, show_fault] {
        if (!field->isModified()) {
            return;
        }
        const bool left_out = field->text().trimmed().isEmpty() && !spec.initial;
        const PropertyValue value = from_text(spec, field->text().toStdString());
        const auto reason = left_out ? std::nullopt : find_fault(spec, value);
        show_fault(qt(reason.value_or("")));
        if (!reason) {
            field->setModified(false);
            Q_EMIT edited(std::string(spec.name), left_out ? std::nullopt : std::optional(value));
        }
    });
    displays_.emplace_back(
        spec.name, [&spec, field, show_fault](const Properties& stated, bool mixed) {
            const QString usual = qt(spec.fallback ? to_text(*spec.fallback) : spec.absent);
            field->setPlaceholderText(mixed ? tr("mixed") : usual);
            const auto value = stated.find(spec.name);
            field->setText(mixed || value == stated.end() ? QString() : qt(to_text(value->second)));
            show_fault({});
        });
    return field;
}

QFormLayout* make_form_layout(QWidget* owner) {
    auto* form = new QFormLayout(owner);
    form->setContentsMargins({});
    form->setVerticalSpacing(4);
    form->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
    return form;
}

void add_row(QFormLayout& form, const QString& label, QWidget* editor, const QString& help) {
    auto* caption = new QLabel(label);
    caption->setMinimumWidth(caption->fontMetrics().horizontalAdvance("skip_unreadable "));
    caption->setToolTip(tooltip(help));
    editor->setToolTip(tooltip(help));
    editor->setObjectName(label);
    editor->setAccessibleName(label);
    form.addRow(caption, editor);
}

void set_property(Properties& properties, const std::string& name,
                  const std::optional<PropertyValue>& value) {
    if (value) {
        properties[name] = *value;
    } else {
        properties.erase(name);
    }
}

}  // namespace tidemark::ui
