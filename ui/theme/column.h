#pragma once

#include <QBoxLayout>
#include <QWidget>
#include <initializer_list>

namespace tidemark::ui {

/// A part of a panel: a heading with some controls after it, over its content.
QLayout* make_column(QWidget* heading, std::initializer_list<QWidget*> controls,
                     std::initializer_list<QWidget*> content);

}  // namespace tidemark::ui
