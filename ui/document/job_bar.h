#pragma once

#include <QWidget>

namespace tidemark::ui {

class Job;

/// What a job is doing, how far it is, and a button that cancels it. It is hidden while the job is
/// idle.
QWidget* make_job_bar(Job& job);

}  // namespace tidemark::ui
